/// What a proxy changes in the heads that it passes on.
#pragma once

#include "actors/requests/exchange.hpp"

#include <string>
#include <string_view>

namespace troupe {

/// As it goes to the upstream.
[[nodiscard]] std::string format_proxied_head(const http_request& request, std::string_view target);

/// Whether a header is for one connection only, by its name or by that side's `Connection`.
[[nodiscard]] bool is_hop_by_hop(std::string_view name, std::string_view connection);

} // namespace troupe
