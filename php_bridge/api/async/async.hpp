/// The promise API, and the parts of it that the thread executor shares.
/// Thread: a PHP thread, inside `native`.
#pragma once

#include "actors/tasks/promises.hpp"
#include "php_bridge/engine/boundary.hpp"

namespace troupe::php {

void register_async_api();

/// Raises if there are no async workers.
void require_async_pool();

/// As `oxphp_async_await()`.
owned await_result(promise_id id, double timeout = 0);

} // namespace troupe::php
