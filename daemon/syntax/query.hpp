/// The query of a URL.
#pragma once

#include "config/text.hpp"

#include <optional>
#include <string_view>

namespace troupe {

/// The value of the first parameter of that name. Neither is decoded.
[[nodiscard]] inline std::optional<std::string_view> find_parameter(std::string_view query,
                                                                    std::string_view name) {
  while (!query.empty())
    if (auto pair = take_until(query, '&'); take_until(pair, '=') == name)
      return pair;
  return std::nullopt;
}

} // namespace troupe
