#include "daemon/syntax/proxy_header.hpp"

#include "config/network.hpp"
#include "config/text.hpp"
#include "daemon/syntax/ascii.hpp"

namespace troupe {
namespace {

using kind = proxy_header::kind;

constexpr std::string_view text_start = "PROXY ";
constexpr std::string_view binary_start{"\r\n\r\n\0\r\nQUIT\n", 12};

proxy_header parse_text(std::string_view bytes) {
  constexpr std::size_t longest = 107;
  const auto end = bytes.substr(0, longest).find("\r\n");
  if (end == std::string_view::npos)
    return {bytes.size() < longest ? kind::partial : kind::invalid};
  auto words = bytes.substr(text_start.size(), end - text_start.size());
  const auto family = take_until(words, ' ');
  if (family == "UNKNOWN")
    return {kind::whole, end + 2};

  const auto source = parse_ip(take_until(words, ' '));
  const auto destination = parse_ip(take_until(words, ' '));
  const auto port = ascii::to_number<std::uint16_t>(take_until(words, ' '));
  if ((family != "TCP4" && family != "TCP6") || !source || !destination || !port ||
      !ascii::to_number<std::uint16_t>(words))
    return {};
  return {kind::whole, end + 2, format_ip(*source), format_ip(*destination), *port};
}

std::uint16_t number_at(std::string_view bytes, std::size_t place) {
  return static_cast<unsigned char>(bytes[place]) * 256 +
         static_cast<unsigned char>(bytes[place + 1]);
}

std::string address_in(std::string_view bytes) {
  ip_address address{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff};
  std::ranges::copy(bytes, address.end() - bytes.size());
  return format_ip(address);
}

proxy_header parse_binary(std::string_view bytes) {
  constexpr std::size_t fixed = 16;
  constexpr char local = 0x20;
  constexpr char proxied = 0x21;
  constexpr char tcp4 = 0x11;
  constexpr char tcp6 = 0x21;
  if (bytes.size() < fixed)
    return {kind::partial};
  const char command = bytes[12];
  const char family = bytes[13];
  const auto size = fixed + number_at(bytes, 14);
  if ((command != local && command != proxied) || size > proxy_header::most_bytes)
    return {};
  if (bytes.size() < size)
    return {kind::partial};
  if (command == local || (family != tcp4 && family != tcp6))
    return {kind::whole, size};

  const std::size_t width = family == tcp4 ? 4 : 16;
  if (size < fixed + 2 * width + 4)
    return {};
  return {kind::whole, size, address_in(bytes.substr(fixed, width)),
          address_in(bytes.substr(fixed + width, width)), number_at(bytes, fixed + 2 * width)};
}

} // namespace

proxy_header parse_proxy_header(std::string_view bytes) {
  if (bytes.starts_with(text_start))
    return parse_text(bytes);
  if (bytes.starts_with(binary_start))
    return parse_binary(bytes);
  return {text_start.starts_with(bytes) || binary_start.starts_with(bytes) ? kind::partial
                                                                           : kind::invalid};
}

} // namespace troupe
