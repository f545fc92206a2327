#include "php_bridge/api/attributes/source_check.hpp"

#include "config/text.hpp"
#include "php_bridge/api/attributes/method_scan.hpp"
#include "php_bridge/engine/boundary.hpp"

#include <php_main.h>

#include <stdexcept>

namespace troupe::php {
namespace {

source_fault take_syntax_error() {
  auto* thrown = EG(exception);
  zval unused;
  const auto property = [&](zend_string* name) {
    return zend_read_property_ex(zend_ce_error, thrown, name, true, &unused);
  };
  source_fault fault{static_cast<std::uint32_t>(Z_LVAL_P(property(ZSTR_KNOWN(ZEND_STR_LINE)))),
                     std::string{view(Z_STR_P(property(ZSTR_KNOWN(ZEND_STR_MESSAGE))))}};
  zend_clear_exception();
  return fault;
}

std::vector<source_fault> parse_and_scan(const std::string& text) {
  zend_arena* arena = nullptr;
  zend_ast* script = nullptr;
  if (!survives([&] {
        script = zend_compile_string_to_ast(new_string(text), &arena, ZSTR_EMPTY_ALLOC());
      }))
    return {{static_cast<std::uint32_t>(PG(last_error_lineno)),
             std::string{view(PG(last_error_message))}}};
  return script ? scan_async_methods(script).faults : std::vector{take_syntax_error()};
}

} // namespace

std::vector<source_fault> check_source(const std::string& text) {
  // Under any alias, the file has to spell the attribute's name somewhere.
  if (text.find("#[") == std::string::npos || lower_case(text).find("async") == std::string::npos)
    return {};
  // The end of the engine request frees the tree.
  if (php_request_startup() != SUCCESS)
    throw std::runtime_error{"PHP did not start"};
  EG(error_reporting) = 0;
  auto faults = parse_and_scan(text);
  php_request_shutdown(nullptr);
  return faults;
}

} // namespace troupe::php
