/// What a thread with one long engine request must do for OPcache, which expects short ones.
/// Thread: a PHP thread.
#pragma once

#include <cstdint>
#include <optional>

namespace troupe::php {

/// Call it when the engine has started.
void install_opcache_hooks();

/// Whether this engine request has got into the cache. It cannot while a restart is pending.
bool reads_opcache() noexcept;

/// Within one era, an address in OPcache's shared memory always holds the same thing. A restart
/// begins the next. Nothing if this engine request may have begun on either side of one.
[[nodiscard]] std::optional<std::uint64_t> opcache_era() noexcept;

/// Call it before each engine request starts, and after it ends.
void update_opcache_era() noexcept;

/// OPcache reads the time once, as the engine request starts. It would then never see an edit,
/// nor cache a newer file. Call this just after that start.
void keep_opcache_clock_running() noexcept;

/// If the metrics are waiting for OPcache's figures. Call it as a request ends.
void report_on_opcache();

/// OPcache finds relative includes by a copy of the working directory, which only `chdir()` renews.
void tell_opcache_of_directory();

} // namespace troupe::php
