#include "actors/shared/read_cache.hpp"

namespace troupe::shared {

std::uint64_t read_cache::place_of(const question& asked) const noexcept {
  // Maps that are made in a row, and have the same int keys, should not share places.
  constexpr std::uint64_t stride = 0x9e3779b97f4a7c15;
  return asked.hash + (static_cast<std::uint64_t>(asked.source) + seed_) * stride;
}

read_cache& read_cache::of_this_thread() {
  thread_local read_cache cache;
  return cache;
}

std::optional<map::content> read_cache::find(const question& asked) const {
  const auto found = indexes_.find(place_of(asked));
  if (found == indexes_.end())
    return std::nullopt;
  const auto& kept = slots_[found->second];
  if (kept.source != asked.source || kept.version != asked.version ||
      map::view_of(kept.which) != asked.which)
    return std::nullopt;
  if (kept.copy.expires != never && kept.copy.expires <= deadline_clock::now())
    return std::nullopt;
  return kept.copy.held;
}

void read_cache::keep(const question& asked, const map::found& got) {
  const auto* const text = std::get_if<std::string_view>(&asked.which);
  const auto bytes = (text ? text->size() : 0) + (got.held ? got.held->bytes.size() : 0);
  if (bytes > max_bytes || (got.held && !got.held->handles.empty()))
    return;
  // With a copy of its own, a thread shares no reference count with the other readers.
  auto copy = got.held ? std::make_shared<const value>(*got.held) : nullptr;
  if (slots_.size() >= most_copies || bytes_ >= most_bytes_in_all) {
    indexes_.clear();
    slots_.clear();
    bytes_ = 0;
  }
  const auto [index, is_new] = indexes_.try_emplace(place_of(asked), slots_.size());
  auto& place = is_new ? slots_.emplace_back() : slots_[index->second];
  bytes_ += bytes - place.bytes;
  place = {asked.source,
           asked.version,
           bytes,
           map::copy_of(asked.which),
           {std::move(copy), got.expires}};
}

} // namespace troupe::shared
