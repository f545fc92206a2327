/// What a PHP thread does with its life. Each function returns when its worker has ended.
/// Thread: the worker's own.
#pragma once

#include "actors/workers/worker.hpp"
#include "php_bridge/engine/zend.hpp"

namespace troupe::php {

/// One engine request for each HTTP request, one at a time.
void run_classic_requests(worker& self);

/// One engine request, in which the entry file boots and calls `serve_requests`.
void run_worker_script(worker& self);

/// The loop behind `oxphp_worker()`: one fiber for each request, until the worker has drained.
void serve_requests(worker& self, const zval& callable, std::size_t most_at_once);

/// One engine request, with one fiber for each task.
void run_tasks(worker& self);

/// One engine request, with one job at a time, each on a fiber.
void run_jobs(worker& self);

/// One engine request for each run of a service.
void run_services(worker& self);

/// `troupe run`.
void run_script(worker& self);

} // namespace troupe::php
