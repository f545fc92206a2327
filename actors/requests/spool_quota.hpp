/// Counts the bytes that responses hold in temporary files, for each site.
/// Thread: any.
#pragma once

#include "actors/requests/spool.hpp"
#include "config/settings.hpp"

#include <cstddef>

namespace troupe::spool_quota {

/// Records the body's present size, if it has a file. False means that the site's bodies together
/// are past its limit, and that this one must be dropped.
[[nodiscard]] bool enter(const spool& body, const http_settings& site);

/// Every spool calls this as it closes its file.
void remove(int file) noexcept;

} // namespace troupe::spool_quota
