/// The `process_*` metrics that every Prometheus client has, under the names that they all use.
/// Thread: any.
#pragma once

#include "daemon/ops/exposition.hpp"

#include <chrono>

namespace troupe {

void add_process_metrics(exposition& out, std::chrono::system_clock::time_point started);

} // namespace troupe
