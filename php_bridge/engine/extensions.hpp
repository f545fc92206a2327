/// The thread's globals of extensions that do not export them.
/// Thread: a PHP thread.
#pragma once

#include "php_bridge/engine/zend.hpp"

extern "C" {
#include <date/php_date.h>
#include <filter/php_filter.h>
#include <session/php_session.h>
}

namespace troupe::php {

/// Call it when the engine has started. Throws `std::runtime_error` if PHP lacks one of them.
void find_extensions();

zend_filter_globals& filter_state() noexcept;
zend_date_globals& date_state() noexcept;
php_ps_globals& session_state() noexcept;
/// Null if OPcache did not load.
void* opcache_state() noexcept;
cwd_state& directory_state() noexcept;
/// A `zend_libxml_globals`. Its header brings all of libxml with it.
void* libxml_state() noexcept;
/// A `zend_mysqli_globals`, or null.
void* mysqli_state() noexcept;

/// The extensions' own request shutdown, for the current context alone.
void shut_down_filter();
void shut_down_session();

} // namespace troupe::php
