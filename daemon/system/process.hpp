/// What the daemon asks of its own process: signals and limits.
/// Thread: the main one.
#pragma once

#include <string>

namespace troupe {

/// A write to a closed socket then fails, instead of ending the process.
void ignore_broken_pipes();

/// Raises the soft limit on open files to the hard limit.
void raise_open_file_limit();

/// A terminal sends its signals to a server too, and they are the keeper's business. They are
/// caught, not ignored or blocked, since either would last into the programs that PHP starts.
void leave_signals_to_keeper();

/// As `SIGTERM`.
[[nodiscard]] std::string signal_name(int signal);

} // namespace troupe
