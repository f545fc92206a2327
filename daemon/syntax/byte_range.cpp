#include "daemon/syntax/byte_range.hpp"

#include "daemon/syntax/ascii.hpp"

namespace troupe {
namespace {

/// A number too large to hold is past the end of any file.
std::optional<std::size_t> position(std::string_view text) {
  if (text.empty() || !std::ranges::all_of(text, ascii::is_digit))
    return std::nullopt;
  return ascii::to_number<std::size_t>(text).value_or(SIZE_MAX);
}

} // namespace

byte_range parse_range(std::string_view header, std::size_t file_size) {
  constexpr std::string_view unit = "bytes=";
  const byte_range whole{.size = file_size};
  const auto dash = header.find('-');
  if (!ascii::equal_ignoring_case(header.substr(0, unit.size()), unit) ||
      dash == std::string_view::npos)
    return whole;

  const bool is_suffix = dash == unit.size();
  auto first = position(header.substr(unit.size(), dash - unit.size()));
  auto last = position(header.substr(dash + 1));
  if (is_suffix && last && file_size > 0)
    first = file_size - std::min(*last, file_size);
  if (is_suffix || dash + 1 == header.size())
    last = SIZE_MAX;

  if (!first || !last || *last < *first)
    return whole;
  if (*first >= file_size)
    return {.is = byte_range::kind::unsatisfiable};
  return {byte_range::kind::part, *first, std::min(*last, file_size - 1) - *first + 1};
}

} // namespace troupe
