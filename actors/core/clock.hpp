/// The clock of every deadline.
#pragma once

#include <chrono>

namespace troupe {

using namespace std::chrono_literals;

using deadline_clock = std::chrono::steady_clock;
using instant = deadline_clock::time_point;

inline constexpr instant never = instant::max();

/// A span of decades counts as no deadline, so that no user's number can overflow the clock.
inline instant deadline_after(std::chrono::duration<double> span) noexcept {
  if (!(span.count() <= 1e9))
    return never;
  if (span.count() < 0)
    return deadline_clock::now();
  return deadline_clock::now() + std::chrono::ceil<deadline_clock::duration>(span);
}

} // namespace troupe
