#include "php_bridge/state/copy_on_write.hpp"

#include "php_bridge/state/private_state.hpp"

#include <vector>

namespace troupe::php {
namespace {

std::vector<std::pair<std::string_view, void (*)()>> by_prefix;

ZEND_NAMED_FUNCTION(set_directive) {
  if (const auto* name = ZEND_CALL_ARG(execute_data, 1);
      ZEND_NUM_ARGS() > 0 && Z_TYPE_P(name) == IS_STRING)
    for (const auto& [prefix, ensure] : by_prefix)
      if (view(Z_STR_P(name)).starts_with(prefix))
        ensure();
  call_original(INTERNAL_FUNCTION_PARAM_PASSTHRU);
}

} // namespace

void ensure_copy(const std::type_info& type, copy_owner owner, state_copy* (*make)()) {
  if (auto* running = private_state::current())
    running->ensure_copy(type, owner, make);
}

void copy_before_directives(std::string_view prefix, void (*ensure)()) {
  by_prefix.emplace_back(prefix, ensure);
}

void install_state_copies() {
  intercept({"ini_set", "ini_alter"}, set_directive);
  install_stream_copies();
  install_encoding_copies();
  install_setting_copies();
  install_error_copies();
}

} // namespace troupe::php
