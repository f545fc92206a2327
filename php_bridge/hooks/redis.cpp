// phpredis, as a client that takes turns. It installs no headers, so an object stands for its
// connection, and its transactions are followed by the names of the methods that are called.

#include "php_bridge/hooks/categories.hpp"
#include "php_bridge/hooks/clients.hpp"
#include "php_bridge/hooks/turn.hpp"

#include <zend_interfaces.h>

#include <unordered_set>

namespace troupe::php {
namespace {

thread_local std::unordered_set<const zend_object*> in_transaction;

void follow(zend_object* object, std::string_view method, const zval& result) {
  // While commands are being queued, each returns the object.
  const bool is_queueing = Z_TYPE(result) == IS_OBJECT && Z_OBJ(result) == object;
  if (is_queueing || method == "watch")
    in_transaction.insert(object);
  else if (method == "exec" || method == "discard" || method == "unwatch" || method == "close")
    in_transaction.erase(object);
}

void roll_back(zend_object* object) {
  for (const std::string_view method : {"discard", "unwatch"}) {
    zend_call_method(object, object->ce, nullptr, method.data(), method.size(), nullptr, 0, nullptr,
                     nullptr);
    if (EG(exception) && instanceof_function(EG(exception)->ce, zend_ce_exception))
      zend_clear_exception();
  }
  in_transaction.erase(object);
}

void forget(zend_object* object) {
  forget_connection(object);
  in_transaction.erase(object);
}

void guard_class(std::string_view name, std::string_view refusal) {
  guard_methods({
      .class_name = name,
      .refusal = refusal,
      .connection_of = [](zend_object* object) -> const void* { return object; },
      .is_in_transaction = [](zend_object* object) { return in_transaction.contains(object); },
      .roll_back = roll_back,
      .after_call = follow,
      .before_free = forget,
  });
}

} // namespace

void hook_redis() {
  guard_class("redis", "redisexception");
  guard_class("rediscluster", "redisclusterexception");
  guard_class("redissentinel", "redisexception");
}

} // namespace troupe::php
