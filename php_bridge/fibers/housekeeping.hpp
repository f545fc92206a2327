/// PHP code that a thread runs for no request or task.
/// Thread: a PHP thread, between coroutines.
#pragma once

#include "actors/workers/worker.hpp"

#include <functional>

namespace troupe::php {

/// Runs `body` to its end, as if inside `native`, and discards its output. Its waits hold the
/// thread, so it cannot outlast the worker. A fatal error retires the worker.
void run_housekeeping(worker& home, std::function<void()> body);

} // namespace troupe::php
