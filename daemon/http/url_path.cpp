#include "daemon/http/url_path.hpp"

#include "daemon/http/ascii.hpp"

#include <array>
#include <cstdint>

namespace troupe {

namespace {

constexpr std::string_view well_known = "/.well-known/";

} // namespace

std::optional<std::string> decode_path(std::string_view sent) {
  if (!sent.starts_with('/'))
    return std::nullopt;

  std::string path;
  path.reserve(sent.size());
  for (std::size_t i = 0; i < sent.size(); ++i) {
    char c = sent[i];
    if (c == '%') {
      const auto digits = sent.substr(i + 1, 2);
      const auto byte = ascii::to_number<std::uint8_t>(digits, 16);
      if (digits.size() != 2 || !byte)
        return std::nullopt;
      c = static_cast<char>(*byte);
      i += 2;
    }
    if (c == '\0')
      return std::nullopt;
    if (c != '/' || !path.ends_with('/'))
      path += c;
  }
  return path;
}

bool is_well_known(std::string_view path) {
  return path.size() > well_known.size() && path.starts_with(well_known);
}

bool is_hidden(std::string_view path) {
  return path.find("/.", is_well_known(path) ? 1 : 0) != std::string_view::npos;
}

std::string_view extension_of(std::string_view path) {
  const auto mark = path.find_last_of("./");
  return mark == std::string_view::npos || path[mark] == '/' ? "" : path.substr(mark + 1);
}

bool is_script(std::string_view path) {
  return ascii::equal_ignoring_case(extension_of(path), "php");
}

bool is_php_source(std::string_view path) {
  static constexpr auto extensions = std::to_array<std::string_view>(
      {"php", "php3", "php4", "php5", "php7", "php8", "phps", "pht", "phtml", "inc"});
  return std::ranges::any_of(extensions, [extension = extension_of(path)](std::string_view known) {
    return ascii::equal_ignoring_case(extension, known);
  });
}

} // namespace troupe
