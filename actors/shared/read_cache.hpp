/// The small values that a thread has lately read from any map. A copy is good while the version
/// that the map's actor publishes for its key stands still, and until the key expires.
/// Thread: each has its own.
#pragma once

#include "actors/shared/map.hpp"

#include <cstdint>
#include <optional>
#include <vector>

namespace troupe::shared {

class read_cache {
public:
  static constexpr std::size_t slot_count = 4096;
  /// Of a key and its value together.
  static constexpr std::size_t max_bytes = 512;

  struct question {
    entry_id source;
    map::key_view which;
    std::size_t hash;
    /// Read before the actor is asked, so that a write in between makes the copy stale.
    std::uint64_t version;
  };

  [[nodiscard]] static read_cache& of_this_thread();

  [[nodiscard]] std::optional<map::content> find(const question& asked) const;

  /// Skips a value that is large, or that would keep an entry alive.
  void keep(const question& asked, const map::found& got);

private:
  struct slot {
    /// No entry has the id 0.
    entry_id source = 0;
    std::uint64_t version = 0;
    map::key which;
    map::found copy;
  };

  std::vector<slot> slots_{slot_count};
};

} // namespace troupe::shared
