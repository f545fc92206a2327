/// The `process_*` metrics that every Prometheus client has, under the names that they all use.
/// Thread: any.
#pragma once

#include <string>

namespace troupe {

std::string render_process_metrics();

} // namespace troupe
