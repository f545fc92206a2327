/// Linux lets a thread have a umask of its own, which follows the thread's `process_state`. `umask`
/// is replaced to match.
/// Thread: a PHP thread.
#pragma once

namespace troupe {

/// Call it when the thread starts.
void separate_umask() noexcept;

/// False where a container's filter forbids that. The umask then never changes.
[[nodiscard]] bool has_own_umask() noexcept;

void apply_umask() noexcept;

} // namespace troupe
