/// The series of queues, schedules and services.
#pragma once

#include "actors/workers/stats.hpp"
#include "daemon/ops/exposition.hpp"

namespace troupe {

void add_background_metrics(exposition& out, const runtime_stats& now);

} // namespace troupe
