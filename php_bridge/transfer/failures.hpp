/// How a task died, as plain data that can cross threads.
/// Thread: the task's, inside `contained`.
#pragma once

#include "actors/tasks/task.hpp"
#include "php_bridge/engine/boundary.hpp"

#include <functional>

namespace troupe::php {

task_failure describe_exception(zend_object& thrown);

/// The current context's last error.
task_failure describe_fatal_error();

/// Takes the pending exception, unless it is one that must go on unwinding.
[[nodiscard]] owned catch_exception();

/// Returns what logs its class, message, file and line with the request's id, and runs no PHP.
[[nodiscard]] std::function<void()> prepare_log(const char* what, const owned& thrown);

} // namespace troupe::php
