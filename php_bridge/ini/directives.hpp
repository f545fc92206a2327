/// The php.ini directives that Troupe sets: its defaults, below php.ini, and `php.ini` from the
/// settings, above it.
#pragma once

#include "config/settings.hpp"
#include "php_bridge/engine/purpose.hpp"
#include "php_bridge/engine/zend.hpp"

namespace troupe::php {

/// A directive from the settings, as php.ini would have it.
std::string ini_line(const std::string& name, const std::string& given);

/// Call it between `sapi_startup` and `php_module_startup`.
void give_directives(sapi_module_struct& sapi, const settings& config, purpose use);

/// Throws `std::runtime_error` for a directive in the settings that no extension has.
void check_directives(const settings& config);

} // namespace troupe::php
