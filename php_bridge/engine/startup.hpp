/// What a feature needs in order to declare itself while the engine starts.
/// Thread: the main one; `module_settings` on any.
#pragma once

#include "config/settings.hpp"
#include "php_bridge/engine/zend.hpp"

namespace troupe::php {

/// As they were at the start, for what they leave out of the API.
inline const settings* module_settings = nullptr;

inline void register_functions(const zend_function_entry* functions) {
  zend_register_functions(nullptr, functions, nullptr, MODULE_PERSISTENT);
}

} // namespace troupe::php
