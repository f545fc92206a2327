/// Which entries hold which. An entry ends with its last reference, so a cycle would never end,
/// and the graph refuses the write that would close one.
/// Thread: any.
#pragma once

#include "actors/shared/refusal.hpp"

#include <cstddef>
#include <cstdint>
#include <mutex>
#include <optional>
#include <span>
#include <unordered_map>
#include <vector>

namespace troupe::shared {

using entry_id = std::int64_t;

class reference_graph {
public:
  /// A search that would pass either limit refuses the write, since it proved nothing.
  reference_graph(std::size_t max_depth, std::size_t max_edges) noexcept
      : max_depth_{max_depth}, max_edges_{max_edges} {}

  /// Adds a reference from `holder` to each of `held`, or to none.
  [[nodiscard]] std::optional<refusal> link(entry_id holder, std::span<const entry_id> held);
  void link_unchecked(entry_id holder, std::span<const entry_id> held);

  /// Takes back references that `link` added.
  void unlink(entry_id holder, std::span<const entry_id> held);
  void unlink_all(entry_id holder);

  [[nodiscard]] std::vector<entry_id> held_by(entry_id holder);

private:
  [[nodiscard]] std::optional<refusal> search(entry_id holder,
                                              std::span<const entry_id> held) const;

  std::size_t max_depth_;
  std::size_t max_edges_;
  std::mutex mutex_;
  /// By holder, how many times it holds each entry. An entry that holds none is not a key.
  std::unordered_map<entry_id, std::unordered_map<entry_id, std::size_t>> edges_;
};

} // namespace troupe::shared
