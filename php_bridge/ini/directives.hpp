/// The php.ini directives that Troupe sets: its defaults, below php.ini, and `php.ini` from the
/// settings, above it.
#pragma once

#include "config/settings.hpp"
#include "php_bridge/engine/purpose.hpp"
#include "php_bridge/engine/zend.hpp"

namespace troupe::php {

constexpr auto default_include_path = ".:/usr/share/php";

std::string in_ini_quotes(std::string_view text);

/// Whether it is `extension` or `zend_extension`.
bool loads_extension(std::string_view name);

/// `name`, except that the settings may list Xdebug under `extension`.
std::string key_for(const std::string& name, const std::string& given);

/// A directive from the settings, as php.ini would have it.
std::string ini_line(const std::string& name, const std::string& given);

/// What loads OPcache.
std::string opcache_line();

/// Call it between `sapi_startup` and `php_module_startup`.
void give_directives(sapi_module_struct& sapi, const settings& config, purpose use);

/// Throws `std::runtime_error` for a directive in the settings that no extension has.
void check_directives(const settings& config);

} // namespace troupe::php
