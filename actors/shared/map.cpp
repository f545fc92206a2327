#include "actors/shared/map.hpp"

namespace troupe::shared {

refusal map::full(std::size_t keys) {
  return {refusal::kind::capacity,
          "the map already has " + std::to_string(keys) + " keys ($maxEntries)"};
}

report map::report_of(std::size_t keys, std::vector<std::string> sample_keys) const {
  const auto limit = static_cast<std::int64_t>(max_entries_.value_or(0));
  const auto saturation = limit > 0 ? static_cast<double>(keys) / static_cast<double>(limit) : 0;
  constexpr auto gauge = measurement::kind::gauge;
  return {{{"key_count", static_cast<std::int64_t>(keys)},
           limit > 0 ? fact{"max_entries", limit} : fact{"max_entries", {}},
           {"saturation", saturation},
           {.name = "sample_keys", .content = std::move(sample_keys), .is_stored = true}},
          {{"map_entries", "Keys in the map.", gauge, static_cast<double>(keys)},
           {"map_max_entries", "The map's limit on keys, or 0.", gauge, static_cast<double>(limit)},
           {"map_saturation", "The share of that limit in use, or 0.", gauge, saturation}}};
}

} // namespace troupe::shared
