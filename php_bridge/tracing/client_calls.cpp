#include "php_bridge/tracing/client_calls.hpp"

#include "php_bridge/engine/boundary.hpp"
#include "php_bridge/engine/context.hpp"

#include <map>

namespace troupe::php {
namespace {

struct wrapping {
  zif_handler original;
  wrapper with;
};

/// A closure of a function, and an heir's copy, have both of these too.
using identity = std::pair<const zend_class_entry*, const zend_string*>;

std::map<identity, wrapping> wrappings;

identity identity_of(const zend_function& function) noexcept {
  return {function.common.scope, function.common.function_name};
}

ZEND_NAMED_FUNCTION(wrapped_call) {
  const auto& [original, with] = wrappings.at(identity_of(*EX(func)));
  if (!context::current())
    return original(INTERNAL_FUNCTION_PARAM_PASSTHRU);
  native([&] { with({original, execute_data, return_value}); });
}

} // namespace

zval* client_call::argument(std::uint32_t number) const noexcept {
  if (Z_TYPE(frame->This) == IS_OBJECT && --number == 0)
    return &frame->This;
  return number <= ZEND_CALL_NUM_ARGS(frame) ? ZEND_CALL_ARG(frame, number)
                                             : &EG(uninitialized_zval);
}

zend_object* client_call::object(std::uint32_t number) const noexcept {
  return Z_TYPE_P(argument(number)) == IS_OBJECT ? Z_OBJ_P(argument(number)) : nullptr;
}

void client_call::run() const {
  guarded([this] { original(frame, result); });
}

void wrap(zend_function& function, wrapper with) {
  wrappings.try_emplace(identity_of(function),
                        std::exchange(function.internal_function.handler, wrapped_call), with);
}

void wrap(std::initializer_list<std::string_view> names, wrapper with) {
  for (const auto name : names) {
    const auto colons = name.find("::");
    if (auto* function = find_in<zend_function>(CG(function_table), name))
      wrap(*function, with);
    const auto* base = find_in<zend_class_entry>(CG(class_table), name.substr(0, colons));
    if (colons == std::string_view::npos || !base)
      continue;
    void* each = nullptr;
    ZEND_HASH_FOREACH_PTR(CG(class_table), each) {
      auto* type = static_cast<zend_class_entry*>(each);
      auto* method = find_in<zend_function>(&type->function_table, name.substr(colons + 2));
      if (method && instanceof_function(type, base))
        wrap(*method, with);
    }
    ZEND_HASH_FOREACH_END();
  }
}

tracing::open_spans* spans_in_trace() noexcept {
  auto* spans = context::current()->spans.get();
  return spans && spans->current() ? spans : nullptr;
}

} // namespace troupe::php
