/// `.user.ini` files, and php.ini's `[PATH=...]` sections, as FPM applies them.
/// Thread: a PHP thread in classic mode, inside `sapi_activate`.
#pragma once

#include "actors/requests/exchange.hpp"

namespace troupe::php {

/// From the document root down to the script's own directory, the last one winning.
void apply_directory_ini(const http_request& http);

} // namespace troupe::php
