/// An exchange with PostgreSQL, through libpq.
/// Thread: a PHP thread that runs a context, inside `native`.
#pragma once

#include <libpq-fe.h>

#include <functional>

namespace troupe::php {

/// Makes the engine call `call`, whose waits may suspend. An interruption has the server cancel the
/// statement. If that does not end the call in time, the connection is closed.
void exchange_with(PGconn* connection, const std::function<void()>& call);

} // namespace troupe::php
