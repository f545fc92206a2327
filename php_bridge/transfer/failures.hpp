/// How a task died, as plain data that can cross threads.
/// Thread: the task's, inside `contained`.
#pragma once

#include "actors/workers/task.hpp"
#include "php_bridge/engine/zend.hpp"

namespace troupe::php {

task_failure describe_exception(zend_object& thrown);

/// The current context's last error.
task_failure describe_fatal_error();

} // namespace troupe::php
