/// Puts each call of a database client inside a `connection_turn`. A `client` says what is
/// particular to one of its classes.
/// Thread: the `guard_` functions on the main one, at the start; the rest on a PHP thread.
#pragma once

#include "php_bridge/engine/zend.hpp"

namespace troupe::php {

struct client {
  /// In lower case, as is `refusal`.
  std::string_view class_name;
  /// The class of what a wait past the bound throws.
  std::string_view refusal;
  /// Null while the object has none.
  const void* (*connection_of)(zend_object*);
  bool (*is_in_transaction)(zend_object*);
  void (*roll_back)(zend_object*);

  /// Optional. The connection of a call that is about to give an object one that exists already.
  const void* (*connection_sought)(zend_execute_data*) = nullptr;
  /// Optional. Sees each call that has returned.
  void (*after_call)(zend_object*, std::string_view method, const zval& result) = nullptr;
  /// Optional. The place for `forget_connection`.
  void (*before_free)(zend_object*) = nullptr;
};

/// Guards the methods of the class and its heirs, if PHP has it. Their objects may talk to the
/// server as they are freed: that never suspends, and is put off while another context has the
/// turn.
void guard_methods(const client& kind);

/// Guards an extension's functions, where their first argument is of a guarded class.
void guard_functions(std::string_view extension);

/// Whether one of those methods or functions is running, and not PHP code that it called back.
[[nodiscard]] bool is_in_guarded_call() noexcept;

/// The engine request is ending, and frees whatever was put off.
void forget_unfreed_objects() noexcept;

} // namespace troupe::php
