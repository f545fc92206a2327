// `umask()` warns where it can have no effect.

#include "actors/process/umask.hpp"
#include "php_bridge/engine/context.hpp"
#include "php_bridge/engine/zend.hpp"
#include "php_bridge/process/process.hpp"

namespace troupe::php {
namespace {

zif_handler engine_umask = nullptr;

ZEND_NAMED_FUNCTION(checked_umask) {
  engine_umask(INTERNAL_FUNCTION_PARAM_PASSTHRU);
  if (!has_own_umask() && context::current() && !EG(exception) && ZEND_NUM_ARGS() > 0 &&
      Z_TYPE_P(ZEND_CALL_ARG(execute_data, 1)) != IS_NULL &&
      zval_get_long(ZEND_CALL_ARG(execute_data, 1)) != Z_LVAL_P(return_value))
    php_error_docref(nullptr, E_WARNING,
                     "The umask stays as it is: this system forbids unshare(CLONE_FS), so a change "
                     "would reach every request");
}

} // namespace

void install_private_umask() {
  engine_umask = replace_function("umask", checked_umask);
}

} // namespace troupe::php
