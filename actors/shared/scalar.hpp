/// The values of entries that keep a bare number, for `entry::peek`.
#pragma once

#include "actors/core/value.hpp"
#include "actors/core/value_format.hpp"

#include <cstdint>

namespace troupe::shared {

[[nodiscard]] inline value value_of(bool truth) {
  return {std::string(1, static_cast<char>(truth ? value_format::tag::yes : value_format::tag::no)),
          {}};
}

[[nodiscard]] inline value value_of(std::int64_t number) {
  value made{std::string(1, static_cast<char>(value_format::tag::integer)), {}};
  made.bytes.append(reinterpret_cast<const char*>(&number), sizeof number);
  return made;
}

} // namespace troupe::shared
