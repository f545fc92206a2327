/// IP addresses, and the sets of them that settings name.
/// Thread: any.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace troupe {

/// An IPv4 address is kept as `::ffff:a.b.c.d`, so both spellings are one address.
using ip_address = std::array<std::uint8_t, 16>;

[[nodiscard]] std::optional<ip_address> parse_ip(std::string_view text);
[[nodiscard]] std::string format_ip(const ip_address& address);
[[nodiscard]] bool is_ipv4(const ip_address& address);

class network_set {
public:
  network_set() = default;
  /// Of entries that `add` accepts.
  explicit network_set(const std::vector<std::string>& entries);

  /// Takes an address, `ADDRESS/BITS` or `private`. False for anything else.
  bool add(std::string_view entry);

  [[nodiscard]] bool empty() const noexcept { return networks_.empty(); }
  [[nodiscard]] bool contains(const ip_address& address) const;
  /// The other end of a connection, whose address may name a zone, as `fe80::1%eth0` does.
  [[nodiscard]] bool contains_peer(std::string_view address) const;

private:
  struct network {
    ip_address base;
    std::size_t bits;
  };

  std::vector<network> networks_;
};

} // namespace troupe
