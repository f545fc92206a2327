/// What the internal server answers: `/metrics`, `/config`, `/health` with its probes, and
/// `/__ox_shared/`.
/// Thread: any.
#pragma once

#include "config/settings.hpp"
#include "daemon/ops/snapshot.hpp"

#include <optional>
#include <string>
#include <string_view>

namespace troupe {

struct internal_page {
  int status = 200;
  std::string_view content_type;
  std::string body;
};

/// Whether it is `/health`, or one of the probes.
bool is_health_path(std::string_view path);

/// Nothing, if there is no page at `path`.
std::optional<internal_page> find_internal_page(std::string_view path, std::string_view query,
                                                const settings& config, const snapshot& now);

} // namespace troupe
