/// Busy waiting, for what should come sooner than a thread could sleep and wake.
#pragma once

#include "actors/core/clock.hpp"

namespace troupe {

/// Returns whether `done` became true within about `limit`.
bool spin_until(auto done, std::chrono::nanoseconds limit) noexcept {
  if (done())
    return true;
  // Reading the clock also spaces the checks, so they seldom take a cache line from its writer.
  for (const auto end = deadline_clock::now() + limit; deadline_clock::now() < end;)
    if (done())
      return true;
  return false;
}

} // namespace troupe
