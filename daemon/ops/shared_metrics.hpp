/// The `oxphp_shared_*` metrics.
#pragma once

#include "actors/registry/registry.hpp"
#include "daemon/ops/exposition.hpp"

namespace troupe {

void add_shared_metrics(exposition& out, const shared_settings& config,
                        const shared::registry& entries);

} // namespace troupe
