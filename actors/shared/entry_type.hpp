/// The eight Shared types.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <utility>

namespace troupe::shared {

/// The numbers are OxPHP's type tags.
enum class entry_type : std::uint8_t {
  counter = 10,
  flag = 11,
  once = 12,
  atomic = 13,
  map = 20,
  mutex = 30,
  channel = 31,
  pool = 50,
};

/// With their PHP classes' short names.
inline constexpr auto entry_types = std::to_array<std::pair<entry_type, std::string_view>>({
    {entry_type::counter, "Counter"},
    {entry_type::flag, "Flag"},
    {entry_type::once, "Once"},
    {entry_type::atomic, "Atomic"},
    {entry_type::map, "Map"},
    {entry_type::mutex, "Mutex"},
    {entry_type::channel, "Channel"},
    {entry_type::pool, "Pool"},
});

constexpr std::string_view name_of(entry_type wanted) noexcept {
  for (const auto& [type, name] : entry_types)
    if (type == wanted)
      return name;
  return {};
}

} // namespace troupe::shared
