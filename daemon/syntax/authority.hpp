/// `HOST[:PORT]`, as a `Host` header and the listen setting write it.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace troupe {

struct authority {
  /// Points into the parsed text. An IPv6 address keeps its brackets.
  std::string_view host;
  std::optional<std::uint16_t> port;
};

[[nodiscard]] std::optional<authority> parse_authority(std::string_view text);

/// Whether one of the `hosts` setting's patterns matches a name in lower case.
[[nodiscard]] bool host_matches(std::string_view pattern, std::string_view host);

} // namespace troupe
