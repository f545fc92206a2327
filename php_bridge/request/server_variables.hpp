/// `$_SERVER`: what nginx and FPM would give, over the process's environment.
#pragma once

#include "actors/requests/exchange.hpp"
#include "php_bridge/engine/zend.hpp"

namespace troupe::php {

/// Interns the names, and the environment, so that no request copies them. Call it while the
/// engine starts.
void prepare_server_variables();

void add_request_variables(HashTable* server, const http_request& http);

/// For the current context, which need not be a request.
void register_server_variables(zval* server);

} // namespace troupe::php
