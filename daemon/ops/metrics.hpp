/// `/metrics`. The threads that do the work keep plain numbers of their own, and these become
/// Prometheus families only at a scrape, so counting shares no lock.
/// Thread: any.
#pragma once

#include "config/settings.hpp"
#include "daemon/ops/snapshot.hpp"

#include <string>

namespace troupe {

/// In Prometheus's text format, version 0.0.4.
std::string render_metrics(const snapshot& now);

/// For the `carried_counts` of the next server.
std::string counts_for_successor(const snapshot& now);

} // namespace troupe
