/// Puts one handler in front of many of PHP's functions, each of which keeps its own behind it.
/// Thread: `intercept` on the main one, once the engine has started.
#pragma once

#include "php_bridge/engine/zend.hpp"

#include <initializer_list>
#include <string_view>

namespace troupe::php {

/// Each may be intercepted only once.
void intercept(zend_function& function, zif_handler handler);

/// A function that this PHP lacks is left out.
void intercept(std::initializer_list<std::string_view> names, zif_handler handler);

/// Every function and method of an extension, but those that have been intercepted.
void intercept(const zend_module_entry& extension, zif_handler handler);

/// For such a handler to call.
ZEND_NAMED_FUNCTION(call_original);

} // namespace troupe::php
