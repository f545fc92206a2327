/// What the daemon asks of its own process: signals and limits.
/// Thread: the main one.
#pragma once

namespace troupe {

/// A write to a closed socket then fails, instead of ending the process.
void ignore_broken_pipes();

/// Raises the soft limit on open files to the hard limit.
void raise_open_file_limit();

/// From now on SIGTERM and SIGINT exit at once, with status 0. This is for the boot, when there is
/// nothing to drain and an application that hangs must not make the daemon deaf. SIGHUP is kept
/// for later.
void catch_signals_for_boot();

/// From now on SIGTERM and SIGINT are kept for `wait_for_signal`. A second SIGINT kills.
///
/// They are caught, not blocked, because a blocked signal stays blocked in the programs that PHP
/// starts, and `proc_terminate()` could not end those. Linux gives a process's signal to its main
/// thread when it can, so PHP's threads are not interrupted.
void catch_stop_signals();

enum class order : bool { reload, stop };

/// Several SIGHUPs that come before it is called are one order.
order wait_for_signal();

/// As SIGHUP does. Thread: any.
void request_reload() noexcept;

/// Thread: any.
bool stop_was_requested() noexcept;
const char* stop_signal_name() noexcept;

} // namespace troupe
