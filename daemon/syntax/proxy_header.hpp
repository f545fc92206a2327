/// The header of HAProxy's PROXY protocol, in versions 1 and 2.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace troupe {

struct proxy_header {
  enum class kind : std::uint8_t { partial, invalid, whole };

  static constexpr std::size_t most_bytes = 4096;

  kind is = kind::invalid;
  std::size_t size = 0;
  /// Empty if the proxy speaks for itself, as in a health check.
  std::string source{};
  std::string destination{};
  std::uint16_t source_port = 0;
};

/// From the start of `bytes`.
[[nodiscard]] proxy_header parse_proxy_header(std::string_view bytes);

} // namespace troupe
