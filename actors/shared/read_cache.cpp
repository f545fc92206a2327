#include "actors/shared/read_cache.hpp"

namespace troupe::shared {
namespace {

std::size_t place_of(const read_cache::question& asked) noexcept {
  // Maps that are made in a row, and have the same int keys, should not share slots.
  constexpr std::size_t stride = 1597;
  return (asked.hash + static_cast<std::size_t>(asked.source) * stride) % read_cache::slot_count;
}

} // namespace

read_cache& read_cache::of_this_thread() {
  thread_local read_cache cache;
  return cache;
}

std::optional<map::content> read_cache::find(const question& asked) const {
  const auto& kept = slots_[place_of(asked)];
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
  slots_[place_of(asked)] = {
      asked.source, asked.version, map::copy_of(asked.which), {std::move(copy), got.expires}};
}

} // namespace troupe::shared
