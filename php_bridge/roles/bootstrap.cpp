#include "php_bridge/roles/bootstrap.hpp"

#include "php_bridge/engine/fatal.hpp"
#include "php_bridge/engine/waiting.hpp"

#include <fmt/core.h>

namespace troupe::php {
namespace {

std::filesystem::path bootstrap_of(const settings& config) {
  const auto root = config.http.document_root.empty() ? config.php.entry.parent_path()
                                                      : config.http.document_root;
  if (config.async.bootstrap.empty())
    for (const auto& folder : {root, root.parent_path()})
      if (std::error_code ignored; std::filesystem::exists(folder / "vendor/autoload.php", ignored))
        return folder / "vendor/autoload.php";
  return config.async.bootstrap;
}

} // namespace

bool run_bootstrap(const engine_request& engine) {
  if (const auto path = bootstrap_of(this_worker().common().config); !path.empty())
    engine.execute(path);
  return !died_of_fatal_error();
}

// With no frame above it, the engine reports an exception as uncaught.
bool call_library(const char* method, std::string_view text, zend_long number) {
  std::ignore = survives([&] {
    zval name;
    zval result;
    std::array<zval, 2> arguments{};
    ZVAL_STRING(&name, method);
    ZVAL_STR(arguments.data(), new_string(text));
    ZVAL_LONG(&arguments[1], number);
    call_user_function(nullptr, nullptr, &name, &result, arguments.size(), arguments.data());
    zval_ptr_dtor(&result);
    zval_ptr_dtor(arguments.data());
    zval_ptr_dtor(&name);
    if (EG(exception))
      zend_exception_error(EG(exception), E_ERROR);
  });
  return !died_of_fatal_error();
}

std::string cause_of_death() {
  const auto message = view(PG(last_error_message));
  if (message.starts_with("Uncaught "))
    return std::string{message.substr(0, message.find("\nStack trace:"))};
  return fmt::format("{} in {} on line {}", message, view(PG(last_error_file)),
                     PG(last_error_lineno));
}

} // namespace troupe::php
