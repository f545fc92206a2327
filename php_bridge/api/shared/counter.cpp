#include "actors/shared/cell.hpp"
#include "php_bridge/api/shared/shared.hpp"
#include "php_bridge/api/shared/shared_handle.hpp"

namespace troupe::php {

#include <counter_arginfo.h>

using shared::counter;

zend_long apply(zval* self, counter::action what, zend_long operand, zend_long expected) {
  auto& target = static_cast<counter&>(entry_of(self));
  if (const auto before = target.apply_now({what, operand, expected}))
    return *before;
  return ask<std::int64_t>(target, counter::operation{what, operand, expected});
}

void register_counter(zend_class_entry* shareable) {
  declare_handle_class(register_class_OxPHP_Shared_Counter(shareable), shared::entry_type::counter);
}

ZEND_METHOD(OxPHP_Shared_Counter, __construct) {
  zend_long initial = 0;
  if (zend_parse_parameters(ZEND_NUM_ARGS(), "|l", &initial) == SUCCESS)
    native([&] {
      bind_handle(ZEND_THIS, make_entry<shared::cell>(shared::entry_type::counter, initial));
    });
  RETURN_NULL();
}

ZEND_METHOD(OxPHP_Shared_Counter, get) {
  ZEND_PARSE_PARAMETERS_NONE();
  native([&] { RETVAL_LONG(apply(ZEND_THIS, counter::action::get)); });
}

ZEND_METHOD(OxPHP_Shared_Counter, set) {
  zend_long next = 0;
  if (zend_parse_parameters(ZEND_NUM_ARGS(), "l", &next) == SUCCESS)
    native([&] { RETVAL_LONG(apply(ZEND_THIS, counter::action::set, next)); });
}

ZEND_METHOD(OxPHP_Shared_Counter, add) {
  zend_long delta = 1;
  ZEND_PARSE_PARAMETERS_START(0, 1)
    Z_PARAM_OPTIONAL
    Z_PARAM_LONG(delta)
  ZEND_PARSE_PARAMETERS_END();
  native([&] {
    // Unsigned, so that it wraps.
    RETVAL_LONG(static_cast<zend_ulong>(apply(ZEND_THIS, counter::action::add, delta)) + delta);
  });
}

ZEND_METHOD(OxPHP_Shared_Counter, compareAndSet) {
  zend_long expected = 0;
  zend_long next = 0;
  if (zend_parse_parameters(ZEND_NUM_ARGS(), "ll", &expected, &next) == SUCCESS)
    native([&] {
      RETVAL_BOOL(apply(ZEND_THIS, counter::action::compare_and_set, next, expected) == expected);
    });
}

} // namespace troupe::php
