/// For memory that has probably left the processor's cache, and is about to be used. Its lines then
/// come together, where the code would have waited for one after another.
#pragma once

#include <cstddef>

namespace troupe {

/// Only a hint: the range need not be mapped.
inline void prefetch(const void* start, std::size_t bytes) noexcept {
  constexpr std::size_t line_bytes = 64;
  for (std::size_t offset = 0; offset < bytes + line_bytes - 1; offset += line_bytes)
    __builtin_prefetch(static_cast<const char*>(start) + offset);
}

} // namespace troupe
