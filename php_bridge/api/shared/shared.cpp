#include "php_bridge/api/shared/shared.hpp"

#include "php_bridge/engine/startup.hpp"
#include "php_bridge/engine/waiting.hpp"
#include "php_bridge/transfer/handles.hpp"
#include "php_bridge/transfer/values.hpp"

#include <shared_arginfo.h>

#include <string>

namespace troupe::php {
namespace {

int refuse_user_class(zend_class_entry* shareable, zend_class_entry* implementer) {
  if (implementer->type == ZEND_USER_CLASS)
    zend_error_noreturn(E_ERROR, "Class %s cannot implement %s, which is for built-in types",
                        ZSTR_VAL(implementer->name), ZSTR_VAL(shareable->name));
  return SUCCESS;
}

void register_exceptions() {
  auto* const base = register_class_OxPHP_Shared_SharedException(zend_ce_exception);
  decoding_exception = base;
  auto* const type = register_class_OxPHP_Shared_TypeException(base);
  shared_exceptions = {
      .base = base,
      .type = type,
      .cycle = register_class_OxPHP_Shared_CycleException(type),
      .capacity = register_class_OxPHP_Shared_CapacityException(base),
      .value_too_large = register_class_OxPHP_Shared_ValueTooLargeException(base),
      .uninitialized = register_class_OxPHP_Shared_UninitializedException(base),
      .invalid_ordering = register_class_OxPHP_Shared_InvalidOrderingException(base),
      .deadlock = register_class_OxPHP_Shared_DeadlockException(async_exception),
      .stale_handle = register_class_OxPHP_Shared_StaleHandleException(base),
      .closed = register_class_OxPHP_Shared_ClosedException(base),
      .poisoned = register_class_OxPHP_Shared_PoisonedException(base),
      .timeout = register_class_OxPHP_Shared_OperationTimeoutException(async_exception),
      .contention = register_class_OxPHP_Shared_ContentionException(async_exception),
  };
  register_class_OxPHP_Shared_CorruptedMutexException(base);
}

} // namespace

shared_exception_classes shared_exceptions;

void register_shared_api() {
  auto* const shareable = register_class_OxPHP_Shared_Shareable();
  shareable->interface_gets_implemented = refuse_user_class;
  if (!module_settings->shared.enabled)
    return;
  register_exceptions();
  register_atomics(shareable);
  register_channel(shareable);
  register_mutex(shareable);
  register_once(shareable);
  register_pool(shareable);
  register_counter(shareable);
  register_map(shareable);
  register_registry();
}

void raise_in_method(zend_class_entry* type, std::string_view message) {
  const std::string_view owner = get_active_class_name(nullptr);
  raise(type, std::string{owner.substr(owner.rfind('\\') + 1)} + "::" + get_active_function_name() +
                  "(): " + std::string{message});
}

void raise_refusal(const shared::refusal& refused) {
  using enum shared::refusal::kind;
  raise_in_method(refused.why == cycle  ? shared_exceptions.cycle
                  : refused.why == type ? shared_exceptions.type
                                        : shared_exceptions.capacity,
                  refused.message);
}

void encode_for_storage(const zval& source, value& into) {
  const auto limit = shared_limits().max_value_bytes;
  const auto refused = encode(source, into, limit);
  if (!refused)
    return;
  if (refused->why == value_refusal::kind::too_large)
    raise_in_method(shared_exceptions.value_too_large, "the value takes more than " +
                                                           std::to_string(limit) +
                                                           " bytes (shared.max_value_bytes)");
  raise_in_method(shared_exceptions.type, refused->describe() + " cannot be shared");
}

instant deadline_from_ms(const zval* ms) {
  if (!ms)
    raise_in_method(shared_exceptions.type, "$ms is required");
  if (Z_TYPE_P(ms) != IS_LONG)
    raise_in_method(shared_exceptions.type,
                    std::string{"$ms must be int, "} + zend_zval_type_name(ms) + " given");
  if (Z_LVAL_P(ms) <= 0)
    raise_in_method(shared_exceptions.type, "$ms must be > 0");
  return deadline_after(std::chrono::milliseconds{Z_LVAL_P(ms)});
}

} // namespace troupe::php
