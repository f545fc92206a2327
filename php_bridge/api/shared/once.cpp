#include "actors/shared/once.hpp"

#include "php_bridge/api/shared/locking.hpp"
#include "php_bridge/transfer/failures.hpp"
#include "php_bridge/transfer/values.hpp"

#include <zend_enum.h>

#include <array>

namespace troupe::php {

#include <once_arginfo.h>

namespace {

using shared::fiber_lock;
using shared::once;

zend_class_entry* failure_mode_enum = nullptr;
zend_class_entry* status_enum = nullptr;

once& once_of(zval* self) {
  return static_cast<once&>(entry_of(self));
}

once::status status_of(once& cell) {
  if (const auto* known = cell.known())
    return once::status_of({*known});
  const auto seen = ask<fiber_lock::condition>(cell.lock(), fiber_lock::get_condition{});
  if (seen.now.is_final)
    cell.remember(seen.now);
  return once::status_of(seen);
}

/// Raises if it is poisoned.
bool is_ready(once& cell) {
  const auto now = status_of(cell);
  if (now == once::status::poisoned) {
    const auto& cause = *cell.known()->poison;
    raise(shared_exceptions.poisoned, "Once is poisoned by " + cause.description, cause.code);
  }
  return now == once::status::ready;
}

/// Only once it is ready.
owned read(once& cell) {
  cell.count_op();
  return decode(*cell.known()->held);
}

fiber_lock::contents final_contents(once& cell, const zval& content) {
  const auto encoded = std::make_shared<value>();
  encode_for_storage(content, *encoded);
  cell.count_op();
  return {encoded, true};
}

/// A caller that was stopped from outside says nothing about the factory.
bool factory_is_to_blame() noexcept {
  return EG(exception) && instanceof_function(EG(exception)->ce, zend_ce_throwable) &&
         context::current()->interrupted_by == interruption::none;
}

void run_factory(const std::shared_ptr<once>& cell, const user_callback& factory) {
  const held_lock held{[cell] { cell->lock().release(); }};
  const auto made = factory.attempt();
  if (was_cut_short())
    throw exception_pending{};
  held.check();
  try {
    check_exception();
    if (const auto refused = held.release_with(cell->lock(), final_contents(*cell, *made.get())))
      raise_refusal(*refused);
  } catch (const exception_pending&) {
    if (cell->on_failure() == once::failure_mode::poison && factory_is_to_blame()) {
      const auto cause = describe_exception(*EG(exception));
      const fiber_lock::failure poison{cause.class_name + ": " + cause.message, cause.code};
      std::ignore = held.release_with(cell->lock(), {nullptr, true, poison});
    }
    throw;
  }
}

} // namespace

void register_once(zend_class_entry* shareable) {
  failure_mode_enum = register_class_OxPHP_Shared_Once_FailureMode();
  status_enum = register_class_OxPHP_Shared_Once_Status();
  declare_handle_class(register_class_OxPHP_Shared_Once(shareable), shared::entry_type::once);
}

ZEND_METHOD(OxPHP_Shared_Once, __construct) {
  zend_object* mode = nullptr;
  ZEND_PARSE_PARAMETERS_START(0, 1)
    Z_PARAM_OPTIONAL
    Z_PARAM_OBJ_OF_CLASS(mode, failure_mode_enum)
  ZEND_PARSE_PARAMETERS_END();
  const bool poisons = mode && Z_LVAL_P(zend_enum_fetch_case_value(mode)) == 1;
  native([&] {
    bind_handle(ZEND_THIS,
                make_entry<once>(poisons ? once::failure_mode::poison : once::failure_mode::reset));
  });
  RETURN_NULL();
}

ZEND_METHOD(OxPHP_Shared_Once, get) {
  ZEND_PARSE_PARAMETERS_NONE();
  native([&] {
    auto& cell = once_of(ZEND_THIS);
    if (!is_ready(cell))
      raise_in_method(shared_exceptions.uninitialized, "it has no value yet");
    read(cell).move_to(return_value);
  });
}

ZEND_METHOD(OxPHP_Shared_Once, trySet) {
  zval* content = nullptr;
  ZEND_PARSE_PARAMETERS_START(1, 1)
    Z_PARAM_ZVAL(content)
  ZEND_PARSE_PARAMETERS_END();
  native([&] {
    auto& cell = once_of(ZEND_THIS);
    RETVAL_BOOL(!is_ready(cell) &&
                or_raise(ask<shared::or_refusal<bool>>(
                    cell.lock(), fiber_lock::write_if_free{final_contents(cell, *content)})));
  });
}

ZEND_METHOD(OxPHP_Shared_Once, getOrInit) {
  user_callback factory;
  ZEND_PARSE_PARAMETERS_START(1, 1)
    Z_PARAM_FUNC(factory.call, factory.cache)
  ZEND_PARSE_PARAMETERS_END();
  native([&] {
    auto& cell = once_of(ZEND_THIS);
    while (!is_ready(cell))
      if (take_lock(cell.lock(), never).end == fiber_lock::status::taken)
        run_factory(share_entry<once>(ZEND_THIS), factory);
    read(cell).move_to(return_value);
  });
}

ZEND_METHOD(OxPHP_Shared_Once, status) {
  ZEND_PARSE_PARAMETERS_NONE();
  constexpr std::array names{"Uninitialized", "Pending", "Ready", "Poisoned"};
  const auto* bound = find_entry(Z_OBJ_P(ZEND_THIS));
  auto now = once::status::uninitialized;
  if (bound)
    native([&] { now = status_of(static_cast<once&>(**bound)); });
  RETURN_OBJ_COPY(zend_enum_get_case_cstr(status_enum, names[static_cast<std::size_t>(now)]));
}

ZEND_METHOD(OxPHP_Shared_Once, id) {
  ZEND_PARSE_PARAMETERS_NONE();
  native([&] { RETVAL_LONG(entry_of(ZEND_THIS).id()); });
}

} // namespace troupe::php
