/// Why an entry was not made, or a write was not done. Nothing has changed.
#pragma once

#include <cstdint>
#include <string>
#include <variant>

namespace troupe::shared {

struct refusal {
  enum class kind : std::uint8_t { capacity, cycle, type };

  kind why;
  std::string message;
};

template <class T>
using or_refusal = std::variant<T, refusal>;

} // namespace troupe::shared
