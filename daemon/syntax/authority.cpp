#include "daemon/syntax/authority.hpp"

#include "daemon/syntax/ascii.hpp"

namespace troupe {

namespace {

bool is_host(std::string_view host) {
  if (host.size() > 2 && host.starts_with('[') && host.ends_with(']'))
    return ascii::is_word(host.substr(1, host.size() - 2), ":.");
  // Applications build paths from the host's name, so it may not climb one.
  return ascii::is_word(host, ".-_~") && host.find("..") == std::string_view::npos;
}

} // namespace

std::optional<authority> parse_authority(std::string_view text) {
  const auto colon = text.ends_with(']') ? std::string_view::npos : text.rfind(':');
  authority parsed{.host = text.substr(0, colon), .port = {}};
  if (!is_host(parsed.host))
    return std::nullopt;
  if (colon == std::string_view::npos)
    return parsed;

  const auto digits = text.substr(colon + 1);
  parsed.port = ascii::to_number<std::uint16_t>(digits);
  if (parsed.host.empty() || (!parsed.port && !digits.empty()))
    return std::nullopt;
  return parsed;
}

bool host_matches(std::string_view pattern, std::string_view host) {
  if (host.ends_with('.'))
    host.remove_suffix(1);
  return pattern.starts_with('*') ? host.ends_with(pattern.substr(1)) : host == pattern;
}

} // namespace troupe
