/// The values of entries that keep a bare number, for `entry::peek`. The tags are those of the
/// bridge's value format, which checks that they agree.
#pragma once

#include "actors/value.hpp"

#include <cstdint>

namespace troupe::shared {

enum class scalar_tag : char { no = 1, yes, integer };

[[nodiscard]] inline value value_of(bool truth) {
  return {std::string(1, static_cast<char>(truth ? scalar_tag::yes : scalar_tag::no)), {}};
}

[[nodiscard]] inline value value_of(std::int64_t number) {
  value made{std::string(1, static_cast<char>(scalar_tag::integer)), {}};
  made.bytes.append(reinterpret_cast<const char*>(&number), sizeof number);
  return made;
}

} // namespace troupe::shared
