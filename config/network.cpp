#include "config/network.hpp"

#include "config/quantity.hpp"

#include <arpa/inet.h>

#include <algorithm>

namespace troupe {
namespace {

constexpr std::array<std::uint8_t, 12> ipv4_prefix{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff};

} // namespace

std::optional<ip_address> parse_ip(std::string_view text) {
  if (text.size() >= INET6_ADDRSTRLEN || text.find('\0') != std::string_view::npos)
    return std::nullopt;
  const auto full = (text.find(':') == std::string_view::npos ? "::ffff:" : "") + std::string{text};
  ip_address address{};
  if (inet_pton(AF_INET6, full.c_str(), address.data()) != 1 ||
      (full.size() != text.size() && !is_ipv4(address)))
    return std::nullopt;
  return address;
}

bool is_ipv4(const ip_address& address) {
  return std::equal(ipv4_prefix.begin(), ipv4_prefix.end(), address.begin());
}

std::string format_ip(const ip_address& address) {
  std::array<char, INET6_ADDRSTRLEN> text{};
  return is_ipv4(address)
             ? inet_ntop(AF_INET, &address[ipv4_prefix.size()], text.data(), text.size())
             : inet_ntop(AF_INET6, address.data(), text.data(), text.size());
}

network_set::network_set(const std::vector<std::string>& entries) {
  for (const auto& entry : entries)
    add(entry);
}

bool network_set::add(std::string_view entry) {
  if (entry == "private") {
    for (const char* each : {"10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "127.0.0.0/8",
                             "169.254.0.0/16", "::1", "fe80::/10", "fc00::/7"})
      add(each);
    return true;
  }
  const auto text = entry.substr(0, entry.find('/'));
  const std::uint64_t width = text.find(':') == std::string_view::npos ? 32 : 128;
  const auto base = parse_ip(text);
  const auto bits = text == entry ? width : parse_count(entry.substr(text.size() + 1));
  if (!base || !bits || *bits > width)
    return false;
  networks_.push_back({*base, 128 - width + *bits});
  return true;
}

bool network_set::contains(const ip_address& address) const {
  return std::ranges::any_of(networks_, [&](const network& each) {
    const auto whole = each.bits / 8;
    const auto rest = each.bits % 8;
    return std::equal(address.begin(), address.begin() + whole, each.base.begin()) &&
           (rest == 0 || (address[whole] ^ each.base[whole]) >> (8 - rest) == 0);
  });
}

bool network_set::contains_peer(std::string_view address) const {
  const auto ip = parse_ip(address.substr(0, address.find('%')));
  return ip && contains(*ip);
}

} // namespace troupe
