/// Turns a coroutine's interruption into what PHP code sees: an exception in a task, a fatal error
/// in a request. It strikes at a wait, or at the next opcode that checks.
/// Thread: a PHP thread.
#pragma once

namespace troupe::php {

/// Also takes `max_execution_time` over from the engine, whose one timer per thread would end
/// whichever request happened to be running. Call it while the module starts: later, a
/// directive's new handler would reach only the calling thread.
void install_interrupts();

/// Whether a message is being read in the midst of PHP code, and not in a wait.
[[nodiscard]] bool is_between_opcodes() noexcept;

/// Starts the current request's `max_execution_time` and `php.request_timeout`.
void start_time_limit();

} // namespace troupe::php
