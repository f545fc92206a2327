/// The pages under `/__ox_shared/`, which show the Shared objects as JSON.
/// Thread: any.
#pragma once

#include "actors/registry/registry.hpp"

#include <nlohmann/json_fwd.hpp>

#include <string_view>

namespace troupe {

/// Fills `body`, and returns the status.
int find_shared_page(std::string_view page, std::string_view query, const shared_settings& config,
                     const shared::registry& entries, nlohmann::json& body);

} // namespace troupe
