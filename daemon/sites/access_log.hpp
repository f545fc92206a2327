/// One line for each finished request, in the log whatever its level.
/// Thread: any, once the log has started.
#pragma once

#include "daemon/http/handler.hpp"

namespace troupe {

/// If `http.access_log` asks for it.
void log_access(const http_settings& config, const http_request& request,
                const request_outcome& outcome);

} // namespace troupe
