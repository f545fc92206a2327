/// The part of a file that a `Range` header asks for.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace troupe {

struct byte_range {
  enum class kind : std::uint8_t { whole, part, unsatisfiable };

  kind is = kind::whole;
  std::size_t offset = 0;
  std::size_t size = 0;
};

/// A header that is empty or malformed, or has several ranges, gives the whole file.
[[nodiscard]] byte_range parse_range(std::string_view header, std::size_t file_size);

} // namespace troupe
