/// Making and reading the plain objects of the API, whose state is in their private properties.
/// Thread: a PHP thread, inside `native`.
#pragma once

#include "php_bridge/engine/boundary.hpp"

#include <span>

namespace troupe::php {

/// Its constructor is not called.
owned new_object(zend_class_entry* type);

owned property(const zval* self, std::string_view name);

/// One that every throwable has. A subclass may have put anything there: PDO's codes are strings.
const zval& property(zend_object& thrown, zend_known_string_id name) noexcept;

/// What it throws stays pending. `named` is an array, which may begin with positional arguments, or
/// is empty.
owned call_closure(const owned& closure, std::span<owned> positional, const owned& named);

/// Null if there is no such key, or no array.
const zval* element(const owned& array, std::string_view key);

/// Not thrown yet, so that it can be filled or listed.
owned new_exception(zend_class_entry* type, std::string_view message, zend_long code = 0);

[[noreturn]] void raise(owned exception);

/// `scope` is the class that declares the property.
void set_property(const owned& object, zend_class_entry* scope, std::string_view name,
                  owned content);

/// The body of a method that returns a property of its own class.
void return_property(INTERNAL_FUNCTION_PARAMETERS, std::string_view name);

} // namespace troupe::php

#define TROUPE_GETTER(type, method, property)                                                      \
  ZEND_METHOD(type, method) {                                                                      \
    troupe::php::return_property(INTERNAL_FUNCTION_PARAM_PASSTHRU, property);                      \
  }
