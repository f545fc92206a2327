#include "config/text.hpp"

#include <algorithm>
#include <numeric>
#include <utility>
#include <vector>

namespace troupe {

std::string lower_case(std::string_view text) {
  std::string result{text};
  for (char& letter : result)
    if (letter >= 'A' && letter <= 'Z')
      letter = static_cast<char>(letter - 'A' + 'a');
  return result;
}

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view space = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(space), text.size()));
  return text.substr(0, text.find_last_not_of(space) + 1);
}

std::string_view take_until(std::string_view& rest, char separator) {
  const auto taken = rest.substr(0, rest.find(separator));
  rest.remove_prefix(std::min(taken.size() + 1, rest.size()));
  return taken;
}

std::string joined(const std::vector<std::string>& items, std::string_view separator) {
  std::string all;
  for (const auto& each : items)
    all.append(&each == items.data() ? "" : separator).append(each);
  return all;
}

std::string in_quotes(std::string_view text) {
  constexpr std::size_t longest = 200;
  // A message travels as a C string, which a null byte would end.
  const auto shown = text.substr(0, std::min(longest, text.find('\0')));
  return '"' + std::string{shown} + (shown.size() < text.size() ? "...\"" : "\"");
}

std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from) {
    auto diagonal = row[0]++;
    for (std::size_t i = 1; i < row.size(); ++i) {
      const auto changed = diagonal + (letter == to[i - 1] ? 0 : 1);
      diagonal = std::exchange(row[i], std::min({changed, row[i] + 1, row[i - 1] + 1}));
    }
  }
  return row.back();
}

} // namespace troupe
