/// What the daemon asks of its own process: signals and limits.
/// Thread: the main one.
#pragma once

namespace troupe {

/// A write to a closed socket then fails, instead of ending the process.
void ignore_broken_pipes();

/// Raises the soft limit on open files to the hard limit.
void raise_open_file_limit();

/// From now on SIGTERM and SIGINT exit at once, with status 0. This is for the boot, when there is
/// nothing to drain and an application that hangs must not make the daemon deaf.
void exit_on_stop_signal();

/// From now on SIGTERM and SIGINT are kept for `wait_for_stop_signal`. A second SIGINT kills.
///
/// They are caught, not blocked, because a blocked signal stays blocked in the programs that PHP
/// starts, and `proc_terminate()` could not end those. Linux gives a process's signal to its main
/// thread when it can, so PHP's threads are not interrupted.
void catch_stop_signals();

/// Returns the signal's name.
const char* wait_for_stop_signal();

} // namespace troupe
