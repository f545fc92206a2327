/// Counts the bytes that responses hold in temporary files, in the whole process.
/// Thread: any.
#pragma once

#include "actors/requests/spool.hpp"

#include <cstddef>

namespace troupe::spool_quota {

/// Records the body's present size, if it has a file. False means that all the bodies together are
/// past `limit`, and that this one must be dropped.
[[nodiscard]] bool enter(const spool& body, std::size_t limit);

/// Every spool calls this as it closes its file.
void remove(int file) noexcept;

} // namespace troupe::spool_quota
