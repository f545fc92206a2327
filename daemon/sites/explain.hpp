/// `troupe check --route`: what a daemon with these settings would do with a request.
#pragma once

#include "config/settings.hpp"

#include <string>
#include <vector>

namespace troupe {

struct imagined_request {
  /// A path alone will do where one site takes every host.
  std::string url;
  std::string method = "GET";
  /// `Name: value`.
  std::vector<std::string> headers{};
};

/// A line for each step. Throws `std::runtime_error` if the request is malformed.
[[nodiscard]] std::string explain_route(const settings& config, const imagined_request& asked);

} // namespace troupe
