/// How a function is decorated, at no cost to those that have no attribute. As it compiles, one
/// that has any gets this first statement, and `after` runs when the engine frees the variable:
///
///     if (is_decorated()) $hidden = decorate();
///
/// Zend's observers would slow every call, and cannot keep a body from running.
/// Thread: the main one.
#pragma once

#include "php_bridge/engine/zend.hpp"

namespace troupe::php {

/// No source can spell it by accident. Where the body is an expression, the name is empty.
inline constexpr std::string_view hidden_variable = "troupe decoration";

struct decorator_types {
  zend_class_entry* trace;
  zend_class_entry* contract;
  zend_class_entry* context;
  zend_class_entry* overflow;
  zend_class_entry* decoration;
};

void install_decorators(const decorator_types& registered);
void install_decorator_prologues();

} // namespace troupe::php
