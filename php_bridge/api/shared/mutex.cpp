#include "actors/shared/mutex.hpp"

#include "php_bridge/api/shared/locking.hpp"
#include "php_bridge/transfer/values.hpp"

namespace troupe::php {

#include <mutex_arginfo.h>

namespace {

using shared::fiber_lock;

/// Writes what the callback has left in its variable, if that differs.
void write_back(const shared::mutex& target, const held_lock& held, const value* before,
                const zval& content) {
  // The callback's own exception says more than a refusal would.
  const bool has_failed = EG(exception) != nullptr;
  value encoded;
  if (!has_failed)
    encode_for_storage(content, encoded);
  else if (encode(content, encoded, shared_limits().max_value_bytes))
    return;
  if (before && *before == encoded)
    return;
  const auto refused =
      held.release_with(target.lock(), {std::make_shared<value>(std::move(encoded))});
  if (refused && !has_failed)
    raise_refusal(*refused);
}

owned with_lock(zval* self, const user_callback& callback, std::optional<instant> until) {
  const auto target = share_entry<shared::mutex>(self);
  const auto [end, before] = take_lock(target->lock(), until);
  if (end == fiber_lock::status::would_wait)
    raise(shared_exceptions.contention, "Mutex::tryWithLock: lock is held");
  if (end != fiber_lock::status::taken)
    raise_in_method(shared_exceptions.timeout, "timed out waiting for the lock");
  const held_lock held{[target] { target->lock().release(); }};

  target->count_op();
  auto variable = before ? decode(*before) : owned{EG(uninitialized_zval)};
  guarded([&] { ZVAL_MAKE_REF(variable.get()); });
  auto result = callback.attempt(variable);
  if (was_cut_short())
    return result;
  held.check();
  write_back(*target, held, before.get(), *Z_REFVAL_P(variable.get()));
  return result;
}

} // namespace

void register_mutex(zend_class_entry* shareable) {
  declare_handle_class(register_class_OxPHP_Shared_Mutex(shareable), shared::entry_type::mutex);
}

ZEND_METHOD(OxPHP_Shared_Mutex, __construct) {
  zval* initial = &EG(uninitialized_zval);
  ZEND_PARSE_PARAMETERS_START(0, 1)
    Z_PARAM_OPTIONAL
    Z_PARAM_ZVAL(initial)
  ZEND_PARSE_PARAMETERS_END();
  native([&] {
    const auto made = make_entry<shared::mutex>();
    const auto encoded = std::make_shared<value>();
    encode_for_storage(*initial, *encoded);
    std::ignore =
        or_raise(ask<shared::or_refusal<bool>>(made->lock(), fiber_lock::write_if_free{{encoded}}));
    bind_handle(ZEND_THIS, made);
  });
  RETURN_NULL();
}

ZEND_METHOD(OxPHP_Shared_Mutex, withLock) {
  user_callback fn;
  ZEND_PARSE_PARAMETERS_START(1, 1)
    Z_PARAM_FUNC(fn.call, fn.cache)
  ZEND_PARSE_PARAMETERS_END();
  native([&] { with_lock(ZEND_THIS, fn, never).move_to(return_value); });
}

ZEND_METHOD(OxPHP_Shared_Mutex, tryWithLock) {
  user_callback fn;
  ZEND_PARSE_PARAMETERS_START(1, 1)
    Z_PARAM_FUNC(fn.call, fn.cache)
  ZEND_PARSE_PARAMETERS_END();
  native([&] { with_lock(ZEND_THIS, fn, std::nullopt).move_to(return_value); });
}

ZEND_METHOD(OxPHP_Shared_Mutex, withLockTimeout) {
  user_callback fn;
  zval* ms = nullptr;
  ZEND_PARSE_PARAMETERS_START(1, 2)
    Z_PARAM_FUNC(fn.call, fn.cache)
    Z_PARAM_OPTIONAL
    Z_PARAM_ZVAL(ms)
  ZEND_PARSE_PARAMETERS_END();
  native([&] { with_lock(ZEND_THIS, fn, deadline_from_ms(ms)).move_to(return_value); });
}

ZEND_METHOD(OxPHP_Shared_Mutex, id) {
  ZEND_PARSE_PARAMETERS_NONE();
  native([&] { RETVAL_LONG(entry_of(ZEND_THIS).id()); });
}

} // namespace troupe::php
