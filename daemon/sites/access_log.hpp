/// One line for each finished request, in the log whatever its level.
/// Thread: any, once the log has started.
#pragma once

#include "daemon/http/handler.hpp"

namespace troupe {

void log_access(const http_request& request, const request_outcome& outcome);

} // namespace troupe
