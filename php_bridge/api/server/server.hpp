/// `oxphp_worker()`, the `Worker` class, and the functions that describe the server.
#pragma once

#include "actors/workers/worker.hpp"
#include "php_bridge/engine/zend.hpp"

namespace troupe::php {

/// Gives the worker's requests to a PHP callable, and returns when it has drained.
using request_loop = void (*)(worker& self, const zval& handler, std::size_t most_at_once);

void register_server_api(request_loop serve);

} // namespace troupe::php
