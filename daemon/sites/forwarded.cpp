#include "daemon/sites/forwarded.hpp"

#include "config/text.hpp"
#include "daemon/syntax/ascii.hpp"
#include "daemon/syntax/authority.hpp"
#include "daemon/syntax/header_text.hpp"

namespace troupe {
namespace {

/// Empty for a header that is not believed.
std::string believed_value(const http_request& request, std::span<const std::string> believed,
                           std::string_view name) {
  return std::ranges::count(believed, name) > 0 ? header_value(request, name) : "";
}

/// Makes `node` the client. True if it is a trusted proxy, so that the hop before it counts too.
bool step_back_to(std::string_view node, http_request& request, const network_set& trusted) {
  std::uint16_t port = 0;
  auto address = parse_ip(node);
  if (!address && !node.ends_with(']') && node.find(':') != std::string_view::npos) {
    port = ascii::to_number<std::uint16_t>(take_last(node, ':')).value_or(0);
    address = parse_ip(node);
  }
  if (node.starts_with('[') && node.ends_with(']'))
    address = parse_ip(node.substr(1, node.size() - 2));
  if (!address)
    return false;
  request.remote_address = format_ip(*address);
  request.remote_port = port;
  return trusted.contains(*address);
}

/// No value of ours can hold a separator, so quotes are not honoured while splitting. One that a
/// client leaves open then cannot swallow what a proxy appends.
std::string_view parameter(std::string_view element, std::string_view name) {
  while (!element.empty()) {
    auto pair = take_last(element, ';');
    const auto value = take_last(pair, '=');
    if (!ascii::equal_ignoring_case(pair, name))
      continue;
    const bool quoted = value.size() >= 2 && value.starts_with('"') && value.ends_with('"');
    return quoted ? value.substr(1, value.size() - 2) : value;
  }
  return {};
}

void set_origin(http_request& request, std::string_view scheme, std::string_view host,
                std::string_view port) {
  const bool secure = ascii::equal_ignoring_case(scheme, "https");
  const bool has_scheme = secure || ascii::equal_ignoring_case(scheme, "http");
  if (has_scheme)
    request.secure = secure;

  const auto own_host = header_value(request, "Host");
  auto named = parse_authority(host);
  if (named && !named->host.empty())
    request.host = lower_case(named->host);
  else
    named = has_scheme ? parse_authority(own_host) : std::nullopt;
  if (named)
    request.port = named->port.value_or(request.secure ? 443 : 80);
  if (const auto number = ascii::to_number<std::uint16_t>(port); number && *number != 0)
    request.port = *number;
}

void apply_standard(std::string_view elements, http_request& request, const network_set& trusted) {
  std::string_view scheme;
  std::string_view host;
  while (!elements.empty()) {
    const auto element = take_last(elements);
    if (element.empty())
      continue;
    if (const auto given = parameter(element, "proto"); !given.empty())
      scheme = given;
    if (const auto given = parameter(element, "host"); !given.empty())
      host = given;
    if (!step_back_to(parameter(element, "for"), request, trusted))
      break;
  }
  set_origin(request, scheme, host, {});
}

void apply_customary(http_request& request, const network_set& trusted,
                     std::span<const std::string> believed) {
  const auto chain = believed_value(request, believed, "x-forwarded-for");
  for (std::string_view hops = chain; !hops.empty();)
    if (const auto hop = take_last(hops); !hop.empty() && !step_back_to(hop, request, trusted))
      break;

  // Only the last value is sure to be the proxy's own.
  const auto last = [&](std::string_view name) {
    const auto all = believed_value(request, believed, name);
    std::string_view values = all;
    return std::string{take_last(values)};
  };
  set_origin(request, last("x-forwarded-proto"), last("x-forwarded-host"),
             last("x-forwarded-port"));
}

} // namespace

void apply_forwarding(http_request& request, const network_set& trusted,
                      std::span<const std::string> believed) {
  if (!trusted.contains_peer(request.remote_address))
    return;
  if (const auto elements = believed_value(request, believed, "forwarded"); !elements.empty())
    apply_standard(elements, request, trusted);
  else
    apply_customary(request, trusted, believed);
}

} // namespace troupe
