// PHP's functions for the environment, on the caller's `process_state`.

#include "actors/process/process_state.hpp"
#include "php_bridge/engine/boundary.hpp"
#include "php_bridge/engine/context.hpp"
#include "php_bridge/process/process.hpp"
#include "php_bridge/request/request.hpp"

#include <php_variables.h>

namespace troupe::php {
namespace {

zif_handler engine_putenv = nullptr;
decltype(php_import_environment_variables) engine_import = nullptr;

ZEND_NAMED_FUNCTION(private_putenv) {
  zend_string* given = nullptr;
  if (zend_parse_parameters(ZEND_NUM_ARGS(), "S", &given) != SUCCESS)
    return;
  const std::string_view line = ZSTR_VAL(given);
  const auto name = line.substr(0, line.find('='));
  // `opcache.preload` runs before there are threads, and the engine has the words for a bad name.
  if (!context::current() || view(given).empty() || line.starts_with('='))
    return engine_putenv(INTERNAL_FUNCTION_PARAM_PASSTHRU);
  native([&] {
    auto& value = own_process_state().environment[std::string{name}];
    if (name == line)
      value.reset();
    else
      value = line.substr(name.size() + 1);
  });
  RETURN_TRUE;
}

void import_environment(zval* into) {
  engine_import(into);
  for (const auto& [name, value] : current_process_state().environment)
    if (value)
      add_assoc_stringl_ex(into, name.data(), name.size(), value->data(), value->size());
    else
      zend_symtable_str_del(Z_ARR_P(into), name.data(), name.size());
}

/// For `getenv()` with no name.
void load_environment(zval* into) {
  import_environment(into);
  if (auto* http = static_cast<request*>(SG(server_context)))
    zend_hash_merge(Z_ARR_P(into), &http->variables(), zval_add_ref, true);
}

} // namespace

void install_private_environment() {
  engine_putenv = replace_function("putenv", private_putenv);
  engine_import = std::exchange(php_import_environment_variables, import_environment);
  php_load_environment_variables = load_environment;
}

} // namespace troupe::php
