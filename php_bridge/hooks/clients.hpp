/// Puts each call of a database client inside a `connection_lock`. A `client` says what is
/// particular to one of its classes.
/// Thread: the `guard_` functions on the main one, at the start; the rest on a PHP thread.
#pragma once

#include "php_bridge/engine/zend.hpp"
#include "php_bridge/hooks/transactions.hpp"

namespace troupe::php {

struct client {
  /// In lower case, as is `refusal`.
  std::string_view class_name;
  /// The class of what a wait that is given up throws.
  std::string_view refusal;
  /// Its handle is null while the object has none.
  connection (*connection_of)(zend_object*);
  /// Whether a transaction cannot outlast the object. It is rolled back before the object is closed
  /// or dropped, since a persistent connection would take it into its pool.
  bool owns_connection = false;

  /// Optional. The key of a call that is about to give an object a connection that exists already.
  const void* (*connection_sought)(zend_execute_data*) = nullptr;
  /// Optional. Makes each call, in place of the `handler` alone. It is an engine call.
  void (*make_call)(const connection&, zif_handler handler, INTERNAL_FUNCTION_PARAMETERS) = nullptr;
  /// Optional. The place for `forget`.
  void (*before_free)(zend_object*) = nullptr;
};

/// What an extension keeps in front of one of its objects.
template <class Start>
[[nodiscard]] Start& start_of(zend_object* object) noexcept {
  return *reinterpret_cast<Start*>(reinterpret_cast<char*>(object) - object->handlers->offset);
}

/// Call it when a connection is freed, since another may get its address.
void forget(const connection& gone) noexcept;

/// Guards the methods of the class and its heirs, if PHP has it. Their objects may talk to the
/// server as they are freed: that never suspends, and is put off while another context has the
/// lock.
void guard_methods(const client& kind);

/// Guards an extension's functions, where their first argument is of a guarded class.
/// Otherwise they act on the object that `fallback` gives, if it gives one.
using fallback_object = zend_object* (*)(zend_execute_data*);
void guard_functions(std::string_view extension, fallback_object fallback = nullptr);

/// Inside `native`. If the value is a client's object, the running context has done with its
/// connection: an open transaction is rolled back, and others may lock it.
void give_up_connection(const zval& value);

/// Whether one of those methods or functions is running, and not PHP code that it called back.
[[nodiscard]] bool is_in_guarded_call() noexcept;

/// The engine request is ending, and frees whatever was put off.
void forget_unfreed_objects() noexcept;

} // namespace troupe::php
