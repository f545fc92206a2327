#include "php_bridge/api/shared/locking.hpp"
#include "php_bridge/api/shared/pool_callbacks.hpp"
#include "php_bridge/api/shared/pooled_resources.hpp"
#include "php_bridge/engine/object_with.hpp"

namespace troupe::php {

#include <pool_arginfo.h>

namespace {

using shared::resource_pool;

struct snapshot {
  std::size_t in_use = 0;
  std::size_t idle = 0;
  std::size_t waiting = 0;
  std::size_t max_size = 1;
};

using pool_handle = object_with<std::unique_ptr<lease>>;
using pool_stats = object_with<snapshot>;

zend_class_entry* handle_class = nullptr;
zend_class_entry* stats_class = nullptr;

// At the end of the engine request this is also called for handles that are still in use.
void drop_handle(zend_object* object) {
  if (const auto& taken = pool_handle::of(object); taken && GC_REFCOUNT(object) == 1)
    native([&] {
      const thread_hold alone;
      taken->finish();
    });
}

void free_lease(zend_object* object) {
  pool_handle::destroy(object);
  pooled_resources::after_free();
}

zend_object* refuse_lease_clone(zend_object* original) {
  zend_throw_exception(shared_exceptions.base, "OxPHP\\Shared\\Pool\\Handle cannot be cloned", 0);
  return pool_handle::create(original->ce);
}

void construct(zval* self, const zval& factory, const zval* destroy, zend_long max_size,
               zend_long idle_timeout_ms) {
  if (max_size <= 0)
    raise_in_method(shared_exceptions.type, "$maxSize must be > 0");
  if (idle_timeout_ms < 0)
    raise_in_method(shared_exceptions.type, "$idleTimeoutMs must be >= 0");
  const auto made = make_entry<resource_pool>(max_size, std::chrono::milliseconds{idle_timeout_ms});
  made->set_callbacks(keep_callbacks(factory, destroy));
  pooled_resources::here().join(made);
  bind_handle(self, made);
}

resource_pool::grant wait_for_slot(resource_pool& pool, answer<resource_pool::grant>& pending,
                                   std::optional<instant> until) {
  const auto withdraw = [&] { pool.tell(shared::withdrawal{pending.ticket()}); };
  const on_fault stop_waiting{withdraw};
  return until ? this_coroutine().await(pending, *until, withdraw) : pending.get();
}

/// Null only if there is no `until`, and the pool is saturated.
std::unique_ptr<lease> acquire(zval* self, std::optional<instant> until) {
  const auto pool = share_entry<resource_pool>(self);
  check_usable_here(*pool->callbacks());
  auto& own = pooled_resources::here();
  own.carry_out_orders();

  answer<resource_pool::grant> pending;
  pool->tell(resource_pool::acquire{
      own.join(pool), until ? shared::wait_mode::blocking : shared::wait_mode::immediate,
      pending.ask()});
  const auto granted = wait_for_slot(*pool, pending, until);
  switch (granted.end) {
  case resource_pool::status::ok:
    return own.lend(pool, granted);
  case resource_pool::status::closed:
    raise_in_method(shared_exceptions.closed, "the pool is closed");
  case resource_pool::status::withdrawn:
    check_interruption(on_request_end::throw_first);
    raise_in_method(shared_exceptions.timeout, "timed out waiting for a resource");
  case resource_pool::status::saturated:
    break;
  }
  return nullptr;
}

void return_handle(zval* return_value, std::unique_ptr<lease> taken) {
  if (!taken)
    RETURN_NULL();
  guarded([&] { RETVAL_OBJ(pool_handle::create(handle_class)); });
  taken->may_outlive_request = true;
  pool_handle::of(Z_OBJ_P(return_value)) = std::move(taken);
}

owned with(zval* self, const user_callback& body, instant until) {
  const auto taken = acquire(self, until);
  auto result = body.attempt(taken->resource());
  if (taken->is_released() && !EG(exception))
    raise_in_method(shared_exceptions.stale_handle,
                    "the resource was destroyed when the request that took it ended");
  taken->finish();
  pooled_resources::here().carry_out_orders();
  return result;
}

const snapshot& stats_of(zval* self) noexcept {
  return pool_stats::of(Z_OBJ_P(self));
}

} // namespace

void register_pool(zend_class_entry* shareable) {
  declare_handle_class(register_class_OxPHP_Shared_Pool(shareable), shared::entry_type::pool);
  stats_class = register_class_OxPHP_Shared_Pool_Stats();
  pool_stats::attach_to(stats_class);
  handle_class = register_class_OxPHP_Shared_Pool_Handle();
  auto& handlers = pool_handle::attach_to(handle_class);
  handlers.clone_obj = refuse_lease_clone;
  handlers.dtor_obj = drop_handle;
  handlers.free_obj = free_lease;
}

ZEND_METHOD(OxPHP_Shared_Pool, __construct) {
  zend_fcall_info factory;
  zend_fcall_info destroy{};
  zend_fcall_info_cache resolved;
  zend_long max_size = 32;
  zend_long idle_timeout_ms = 300'000;
  ZEND_PARSE_PARAMETERS_START(1, 4)
    Z_PARAM_FUNC(factory, resolved)
    Z_PARAM_OPTIONAL
    Z_PARAM_FUNC_OR_NULL(destroy, resolved)
    Z_PARAM_LONG(max_size)
    Z_PARAM_LONG(idle_timeout_ms)
  ZEND_PARSE_PARAMETERS_END();
  native([&] {
    construct(ZEND_THIS, factory.function_name,
              ZEND_FCI_INITIALIZED(destroy) ? &destroy.function_name : nullptr, max_size,
              idle_timeout_ms);
  });
  RETURN_NULL();
}

ZEND_METHOD(OxPHP_Shared_Pool, acquire) {
  ZEND_PARSE_PARAMETERS_NONE();
  native([&] { return_handle(return_value, acquire(ZEND_THIS, never)); });
}

ZEND_METHOD(OxPHP_Shared_Pool, acquireTimeout) {
  zval* ms = nullptr;
  ZEND_PARSE_PARAMETERS_START(0, 1)
    Z_PARAM_OPTIONAL
    Z_PARAM_ZVAL(ms)
  ZEND_PARSE_PARAMETERS_END();
  native([&] { return_handle(return_value, acquire(ZEND_THIS, deadline_from_ms(ms))); });
}

ZEND_METHOD(OxPHP_Shared_Pool, tryAcquire) {
  ZEND_PARSE_PARAMETERS_NONE();
  native([&] { return_handle(return_value, acquire(ZEND_THIS, std::nullopt)); });
}

ZEND_METHOD(OxPHP_Shared_Pool, with) {
  user_callback body;
  ZEND_PARSE_PARAMETERS_START(1, 1)
    Z_PARAM_FUNC(body.call, body.cache)
  ZEND_PARSE_PARAMETERS_END();
  native([&] { with(ZEND_THIS, body, never).move_to(return_value); });
}

ZEND_METHOD(OxPHP_Shared_Pool, withTimeout) {
  user_callback body;
  zval* ms = nullptr;
  ZEND_PARSE_PARAMETERS_START(1, 2)
    Z_PARAM_FUNC(body.call, body.cache)
    Z_PARAM_OPTIONAL
    Z_PARAM_ZVAL(ms)
  ZEND_PARSE_PARAMETERS_END();
  native([&] { with(ZEND_THIS, body, deadline_from_ms(ms)).move_to(return_value); });
}

ZEND_METHOD(OxPHP_Shared_Pool, evict) {
  ZEND_PARSE_PARAMETERS_NONE();
  native(
      [&] { RETVAL_LONG(pooled_resources::here().evict(share_entry<resource_pool>(ZEND_THIS))); });
}

ZEND_METHOD(OxPHP_Shared_Pool, stats) {
  ZEND_PARSE_PARAMETERS_NONE();
  native([&] {
    const auto now = share_entry<resource_pool>(ZEND_THIS)->inspect();
    guarded([&] { RETVAL_OBJ(pool_stats::create(stats_class)); });
    pool_stats::of(Z_OBJ_P(return_value)) = {now.in_use, now.idle, now.waiting, now.max_size};
  });
}

ZEND_METHOD(OxPHP_Shared_Pool, id) {
  ZEND_PARSE_PARAMETERS_NONE();
  native([&] { RETVAL_LONG(entry_of(ZEND_THIS).id()); });
}

ZEND_METHOD(OxPHP_Shared_Pool_Handle, __construct) {
  ZEND_PARSE_PARAMETERS_NONE();
  RETURN_NULL();
}

ZEND_METHOD(OxPHP_Shared_Pool_Handle, get) {
  ZEND_PARSE_PARAMETERS_NONE();
  native([&] {
    const auto& taken = pool_handle::of(Z_OBJ_P(ZEND_THIS));
    if (!taken || taken->is_released())
      raise_in_method(shared_exceptions.stale_handle, "the resource has been released");
    taken->resource().move_to(return_value);
  });
}

ZEND_METHOD(OxPHP_Shared_Pool_Handle, release) {
  ZEND_PARSE_PARAMETERS_NONE();
  native([&] {
    if (const auto taken = std::move(pool_handle::of(Z_OBJ_P(ZEND_THIS))))
      taken->finish();
    pooled_resources::here().carry_out_orders();
  });
  RETURN_NULL();
}

ZEND_METHOD(OxPHP_Shared_Pool_Stats, __construct) {
  ZEND_PARSE_PARAMETERS_NONE();
  RETURN_NULL();
}

ZEND_METHOD(OxPHP_Shared_Pool_Stats, inUse) {
  ZEND_PARSE_PARAMETERS_NONE();
  RETURN_LONG(stats_of(ZEND_THIS).in_use);
}

ZEND_METHOD(OxPHP_Shared_Pool_Stats, idle) {
  ZEND_PARSE_PARAMETERS_NONE();
  RETURN_LONG(stats_of(ZEND_THIS).idle);
}

ZEND_METHOD(OxPHP_Shared_Pool_Stats, waiting) {
  ZEND_PARSE_PARAMETERS_NONE();
  RETURN_LONG(stats_of(ZEND_THIS).waiting);
}

ZEND_METHOD(OxPHP_Shared_Pool_Stats, size) {
  ZEND_PARSE_PARAMETERS_NONE();
  RETURN_LONG(stats_of(ZEND_THIS).in_use + stats_of(ZEND_THIS).idle);
}

ZEND_METHOD(OxPHP_Shared_Pool_Stats, maxSize) {
  ZEND_PARSE_PARAMETERS_NONE();
  RETURN_LONG(stats_of(ZEND_THIS).max_size);
}

ZEND_METHOD(OxPHP_Shared_Pool_Stats, utilization) {
  ZEND_PARSE_PARAMETERS_NONE();
  const auto& now = stats_of(ZEND_THIS);
  RETURN_DOUBLE(static_cast<double>(now.in_use) / static_cast<double>(now.max_size));
}

} // namespace troupe::php
