#include "daemon/syntax/header_text.hpp"

#include "config/text.hpp"
#include "daemon/syntax/ascii.hpp"

#include <fmt/chrono.h>

namespace troupe {

std::string header_value(const http_request& request, std::string_view name) {
  std::string joined;
  for (const auto& header : request.headers)
    if (ascii::equal_ignoring_case(header.name, name))
      joined.append(joined.empty() ? "" : ",").append(header.value);
  return joined;
}

bool has_header(const response_head& head, std::string_view name) {
  return std::ranges::any_of(head.headers,
                             [name](const auto& line) { return is_named(line, name); });
}

bool is_named(std::string_view line, std::string_view name) {
  return ascii::equal_ignoring_case(take_first(line, ':'), name);
}

std::string_view value_of(std::string_view line) {
  return trimmed(line.substr(line.find(':') + 1));
}

void remove_header(response_head& head, std::string_view name) {
  std::erase_if(head.headers, [name](const auto& line) { return is_named(line, name); });
}

bool has_token(std::string_view list, std::string_view token) {
  while (!list.empty())
    if (ascii::equal_ignoring_case(take_first(list, ','), token))
      return true;
  return false;
}

std::string_view take_first(std::string_view& list, char separator) {
  return trimmed(take_until(list, separator));
}

std::string_view take_last(std::string_view& list, char separator) {
  const auto mark = list.rfind(separator);
  const auto item = list.substr(mark + 1);
  list = list.substr(0, mark == std::string_view::npos ? 0 : mark);
  return trimmed(item);
}

// Unlike strftime, fmt keeps to English names whatever locale a script has set.
std::string format_http_date(std::time_t time) {
  return fmt::format("{:%a, %d %b %Y %H:%M:%S} GMT", fmt::gmtime(time));
}

// strptime would follow the locale, which any script can change.
std::optional<std::time_t> parse_http_date(std::string_view text) {
  constexpr std::string_view months = "JanFebMarAprMayJunJulAugSepOctNovDec";
  if (text.size() != std::string_view{"Sun, 06 Nov 1994 08:49:37 GMT"}.size())
    return std::nullopt;
  const auto number = [text](std::size_t at, std::size_t digits) -> int {
    return ascii::to_number<std::uint16_t>(text.substr(at, digits)).value_or(0);
  };
  std::tm parts{};
  parts.tm_mday = number(5, 2);
  parts.tm_mon = static_cast<int>(std::min(months.find(text.substr(8, 3)), months.size()) / 3);
  parts.tm_year = number(12, 4) - 1900;
  parts.tm_hour = number(17, 2);
  parts.tm_min = number(20, 2);
  parts.tm_sec = number(23, 2);
  const auto time = timegm(&parts);
  // Whatever was misread above makes the date come out differently.
  if (time < 0 || format_http_date(time).substr(3) != text.substr(3))
    return std::nullopt;
  return time;
}

} // namespace troupe
