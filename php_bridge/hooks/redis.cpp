// phpredis, as a client that one fiber uses at a time. It installs no headers, so an object stands
// for its connection, and its transactions are followed by the names of the methods that are
// called.

#include "php_bridge/hooks/categories.hpp"
#include "php_bridge/hooks/clients.hpp"

#include <zend_interfaces.h>

#include <unordered_map>

namespace troupe::php {
namespace {

struct progress {
  bool is_queueing = false;
  /// Whether the queue is a MULTI, whose end also ends the watching, and not just a pipeline.
  bool is_multi = false;
  /// A MULTI that was sent with `rawCommand()`, which phpredis knows nothing of.
  bool is_raw = false;
  bool is_watching = false;
};

thread_local std::unordered_map<const void*, progress> in_transaction;

bool is(std::string_view name, std::string_view command) noexcept {
  return zend_binary_strcasecmp(name.data(), name.size(), command.data(), command.size()) == 0;
}

/// A cluster's `rawCommand()` takes the node first.
std::string_view raw_command_of(zend_execute_data* call) noexcept {
  const std::uint32_t place = view(call->func->common.scope->name) == "RedisCluster" ? 2 : 1;
  const auto* given = ZEND_CALL_ARG(call, place);
  return ZEND_CALL_NUM_ARGS(call) >= place && Z_TYPE_P(given) == IS_STRING ? view(Z_STR_P(given))
                                                                           : "";
}

bool begins_pipeline(zend_execute_data* call) noexcept {
  constexpr zend_long pipeline_mode = 2;
  const auto* mode = ZEND_CALL_ARG(call, 1);
  return ZEND_CALL_NUM_ARGS(call) > 0 && Z_TYPE_P(mode) == IS_LONG &&
         Z_LVAL_P(mode) == pipeline_mode;
}

void call_and_follow(const connection& on, zif_handler handler, INTERNAL_FUNCTION_PARAMETERS) {
  handler(INTERNAL_FUNCTION_PARAM_PASSTHRU);
  const auto method = view(execute_data->func->common.function_name);
  const bool is_raw = is(method, "rawcommand");
  const auto command = is_raw ? raw_command_of(execute_data) : method;
  const auto found = in_transaction.find(on.handle);
  auto now = found == in_transaction.end() ? progress{} : found->second;

  // While commands are being queued, each returns the object.
  if (Z_TYPE_P(return_value) == IS_OBJECT && Z_OBJ_P(return_value) == on.handle) {
    now.is_queueing = true;
    now.is_multi |= method == "multi" && !begins_pipeline(execute_data);
    now.is_watching |= is(command, "watch");
  } else if (is(command, "multi")) {
    now.is_raw |= is_raw;
  } else if (is(command, "watch") || is(command, "unwatch")) {
    now.is_watching = is(command, "watch");
  } else if (is(command, "exec") || is(command, "discard")) {
    now = {.is_watching = now.is_watching && !now.is_multi && !is_raw};
  } else if (is(command, "close") || is(command, "reset")) {
    now = {};
  }

  if (now.is_queueing || now.is_raw || now.is_watching)
    in_transaction[on.handle] = now;
  else if (found != in_transaction.end())
    in_transaction.erase(found);
}

/// Calls phpredis's own method, whatever an heir has made of it.
void attempt(zend_object* object, std::string_view method, zval* argument = nullptr) {
  auto* type = object->ce;
  while (type->parent)
    type = type->parent;
  zend_call_method(object, type, nullptr, method.data(), method.size(), nullptr, argument ? 1 : 0,
                   argument, nullptr);
  if (EG(exception) && !is_exit(EG(exception)))
    zend_clear_exception();
}

void roll_back_redis(void* handle) {
  auto* object = static_cast<zend_object*>(handle);
  const auto left = in_transaction[handle];
  if (left.is_queueing)
    attempt(object, "discard");
  if (left.is_raw) {
    zval command;
    ZVAL_STRING(&command, "DISCARD");
    attempt(object, "rawcommand", &command);
    zval_ptr_dtor(&command);
  }
  if (left.is_watching)
    attempt(object, "unwatch");
  in_transaction.erase(handle);
}

constexpr driver redis_driver{
    .is_in_transaction = [](void* handle) { return in_transaction.contains(handle); },
    .roll_back = roll_back_redis,
    .takes_locks = false,
};

connection redis_connection(zend_object* object) {
  return {&redis_driver, object, object};
}

void guard_class(std::string_view name, std::string_view refusal) {
  guard_methods({
      .class_name = name,
      .refusal = refusal,
      .connection_of = redis_connection,
      .owns_connection = true,
      .make_call = call_and_follow,
      .before_free =
          [](zend_object* object) {
            forget(redis_connection(object));
            in_transaction.erase(object);
          },
  });
}

} // namespace

void hook_redis() {
  guard_class("redis", "redisexception");
  guard_class("rediscluster", "redisclusterexception");
  guard_class("redissentinel", "redisexception");
}

} // namespace troupe::php
