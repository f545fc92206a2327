#include "actors/shared/reference_graph.hpp"

#include <spdlog/fmt/fmt.h>

#include <utility>
#include <vector>

namespace troupe::shared {
namespace {

/// For each entry that a search has reached, the one before it. Where it began, that is itself.
using trail = std::unordered_map<entry_id, entry_id>;

refusal cycle_found(entry_id holder, entry_id last, const trail& reached_from) {
  auto path = fmt::format("#{}", holder);
  for (auto step = last, after = holder; step != after; step = reached_from.at(after = step))
    path.insert(0, fmt::format("#{} → ", step));
  return {refusal::kind::cycle,
          fmt::format("cycle would form: {} (inserting into #{})", path, holder)};
}

refusal search_exhausted(std::string_view setting, std::size_t limit) {
  return {refusal::kind::cycle,
          fmt::format("cycle search bounds exceeded: {} is {}", setting, limit)};
}

} // namespace

std::optional<refusal> reference_graph::link(entry_id holder, std::span<const entry_id> held) {
  const std::lock_guard lock{mutex_};
  if (auto refused = search(holder, held))
    return refused;
  for (const auto id : held)
    ++edges_[holder][id];
  return std::nullopt;
}

void reference_graph::link_unchecked(entry_id holder, std::span<const entry_id> held) {
  const std::lock_guard lock{mutex_};
  for (const auto each : held)
    ++edges_[holder][each];
}

void reference_graph::unlink(entry_id holder, std::span<const entry_id> held) {
  const std::lock_guard lock{mutex_};
  auto& counts = edges_.at(holder);
  for (const auto id : held)
    if (--counts.at(id) == 0)
      counts.erase(id);
  if (counts.empty())
    edges_.erase(holder);
}

std::vector<entry_id> reference_graph::held_by(entry_id holder) {
  std::vector<entry_id> held;
  const std::lock_guard lock{mutex_};
  if (const auto found = edges_.find(holder); found != edges_.end())
    for (const auto& [id, times] : found->second)
      held.push_back(id);
  return held;
}

void reference_graph::unlink_all(entry_id holder) {
  const std::lock_guard lock{mutex_};
  edges_.erase(holder);
}

// Breadth first, so that an entry's depth is that of its shortest path.
std::optional<refusal> reference_graph::search(entry_id holder,
                                               std::span<const entry_id> held) const {
  trail reached_from;
  std::vector<entry_id> next;
  const auto reach = [&](entry_id id, entry_id from) {
    if (edges_.contains(id) && reached_from.try_emplace(id, from).second)
      next.push_back(id);
  };

  for (const auto id : held) {
    if (id == holder)
      return cycle_found(holder, holder, reached_from);
    reach(id, id);
  }

  std::size_t followed = 0;
  for (std::size_t depth = 1; !next.empty(); ++depth) {
    if (depth > max_depth_)
      return search_exhausted("shared.cycle_search_depth", max_depth_);
    for (const auto from : std::exchange(next, {})) {
      const auto& counts = edges_.at(from);
      if (counts.contains(holder))
        return cycle_found(holder, from, reached_from);
      if (followed += counts.size(); followed > max_edges_)
        return search_exhausted("shared.cycle_search_edges", max_edges_);
      for (const auto& [id, times] : counts)
        reach(id, from);
    }
  }
  return std::nullopt;
}

} // namespace troupe::shared
