#include "daemon/sites/forwarded.hpp"
#include "tests/fuzz/fuzzing.hpp"

#include <algorithm>
#include <array>
#include <cassert>

using namespace troupe;

namespace {

/// Each line of the input is the value of one header.
http_request forwarded_by(const char* peer, std::string_view input) {
  static const network_set trusted{{"10.0.0.0/8", "::1"}};
  http_request request;
  request.remote_address = peer;
  for (const char* name : {"Forwarded", "X-Forwarded-For", "X-Forwarded-Host", "X-Forwarded-Proto",
                           "X-Forwarded-Port", "X-Forwarded-For", "Forwarded"}) {
    const auto line = input.substr(0, input.find('\n'));
    input.remove_prefix(std::min(line.size() + 1, input.size()));
    if (!line.empty())
      request.headers.push_back({name, std::string{line}});
  }
  static const std::vector<std::string> believed{"forwarded", "x-forwarded-for", "x-forwarded-host",
                                                 "x-forwarded-proto", "x-forwarded-port"};
  apply_forwarding(request, trusted, believed);
  return request;
}

} // namespace

void try_input(std::string_view input) {
  const auto proxied = forwarded_by("10.0.0.1", input);
  assert(parse_ip(proxied.remote_address));
  assert(std::ranges::none_of(proxied.host, [](unsigned char byte) {
    return byte <= ' ' || byte > '~' ||
           std::string_view{"/\\@\"<>"}.find(byte) != std::string::npos;
  }));

  const auto direct = forwarded_by("192.0.2.1", input);
  assert(direct.remote_address == "192.0.2.1" && direct.host.empty() && !direct.secure);
}
