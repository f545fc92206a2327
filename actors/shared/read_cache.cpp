#include "actors/shared/read_cache.hpp"

namespace troupe::shared {
namespace {

bool is_text(const map::key_view& which) noexcept {
  return std::holds_alternative<std::string_view>(which);
}

/// The result may point into `which`.
std::string_view bytes_of(const map::key_view& which) noexcept {
  if (const auto* const number = std::get_if<std::int64_t>(&which))
    return {reinterpret_cast<const char*>(number), sizeof *number};
  return *std::get_if<std::string_view>(&which);
}

} // namespace

std::uint32_t read_cache::place_of(const question& asked) const noexcept {
  // Maps that are made in a row, and have the same int keys, should not share places.
  constexpr std::uint64_t stride = 0x9e3779b97f4a7c15;
  const auto wide = asked.hash + static_cast<std::uint64_t>(asked.source) * stride;
  return static_cast<std::uint32_t>(wide * seed_ >> 32U);
}

read_cache& read_cache::of_this_thread() {
  thread_local read_cache cache;
  return cache;
}

std::optional<map::content> read_cache::find(const question& asked) {
  const auto found = indexes_.find(place_of(asked));
  if (found == indexes_.end())
    return std::nullopt;
  const auto& kept = slots_[found->second];
  const std::string_view bytes{kept.bytes.data(), kept.bytes.size()};
  if (kept.source != asked.source || kept.version != asked.version ||
      kept.key_is_text != is_text(asked.which) ||
      bytes.substr(0, kept.key_size) != bytes_of(asked.which))
    return std::nullopt;
  if (kept.expires != never && kept.expires <= deadline_clock::now())
    return std::nullopt;
  return bytes.size() == kept.key_size ? nullptr : lend(bytes.substr(kept.key_size));
}

map::content read_cache::lend(std::string_view bytes) {
  if (lent_.use_count() != 1)
    lent_ = std::make_shared<value>();
  lent_->bytes.clear();
  lent_->bytes.append(bytes);
  return lent_;
}

void read_cache::keep(const question& asked, const map::found& got) {
  const auto bytes = got.held ? std::string_view{got.held->bytes} : std::string_view{};
  const auto key = bytes_of(asked.which);
  const auto size = key.size() + bytes.size();
  if (size > max_bytes ||
      (got.held && (!got.held->handles.empty() || got.held->format != value_format::version)))
    return;
  if (slots_.size() >= most_copies || bytes_ >= most_bytes_in_all) {
    indexes_.clear();
    slots_.clear();
    bytes_ = 0;
  }
  const auto [index, is_new] = indexes_.try_emplace(place_of(asked), slots_.size());
  auto& place = is_new ? slots_.emplace_back() : slots_[index->second];
  // A new string, since the old one would keep its room.
  boost::container::string both;
  both.reserve(size);
  both.append(key.begin(), key.end()).append(bytes.begin(), bytes.end());
  bytes_ += size - place.bytes.size();
  place = {asked.source,         asked.version,
           got.expires,          static_cast<std::uint16_t>(key.size()),
           is_text(asked.which), std::move(both)};
}

} // namespace troupe::shared
