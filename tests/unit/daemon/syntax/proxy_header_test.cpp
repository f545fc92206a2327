#include "daemon/syntax/proxy_header.hpp"

#include <doctest/doctest.h>

namespace troupe {
namespace {

using namespace std::string_literals;
using kind = proxy_header::kind;

std::string binary(char command, char family, const std::string& rest) {
  return "\r\n\r\n\0\r\nQUIT\n"s + command + family + static_cast<char>(rest.size() / 256) +
         static_cast<char>(rest.size() % 256) + rest;
}

std::string ends_of_tcp4() {
  return "\xc0\x00\x02\x01\xc0\x00\x02\x02\xff\xfe\x00\x50"s;
}

/// It also checks that the header ends where it should, and is partial until then.
std::string ends_named_by(const std::string& header) {
  for (std::size_t size = 0; size < header.size(); ++size)
    CHECK(parse_proxy_header(header.substr(0, size)).is == kind::partial);
  const auto found = parse_proxy_header(header + "GET / HTTP/1.1\r\n");
  CHECK(found.is == kind::whole);
  CHECK(found.size == header.size());
  return found.source + '|' + std::to_string(found.source_port) + '|' + found.destination;
}

TEST_CASE("proxy header: both versions name the ends") {
  CHECK(ends_named_by("PROXY TCP4 192.0.2.1 192.0.2.2 65534 80\r\n") ==
        "192.0.2.1|65534|192.0.2.2");
  CHECK(ends_named_by("PROXY TCP6 2001:DB8::1 ::1 7 80\r\n") == "2001:db8::1|7|::1");
  CHECK(ends_named_by(binary(0x21, 0x11, ends_of_tcp4() + std::string(300, 'x'))) ==
        "192.0.2.1|65534|192.0.2.2");
  const std::string zeros(15, '\0');
  CHECK(ends_named_by(binary(0x21, 0x21, zeros + '\1' + zeros + "\1\0\7\0\x50"s)) == "::1|7|::1");
}

TEST_CASE("proxy header: a proxy may speak for itself") {
  for (const auto& header : {"PROXY UNKNOWN\r\n"s, "PROXY UNKNOWN a b\r\n"s, binary(0x20, 0, ""),
                             binary(0x20, 0x11, ends_of_tcp4()), binary(0x21, 0, "")})
    CHECK(ends_named_by(header) == "|0|");
}

TEST_CASE("proxy header: anything else is invalid") {
  for (const auto& header :
       {"GET"s, "PROXY \r\n"s, "PROXY " + std::string(101, 'a'), "PROXY UDP4 ::1 ::1 1 2\r\n"s,
        "PROXY TCP6 ::1 a 1 2\r\n"s, "PROXY TCP6 ::1 ::1 65536 2\r\n"s, "PROXY TCP6 ::1 ::1 1\r\n"s,
        "PROXY TCP6 ::1 ::1 1 2 3\r\n"s, binary(0x11, 0x11, ends_of_tcp4()),
        binary(0x21, 0x21, ends_of_tcp4()),
        binary(0x20, 0, std::string(proxy_header::most_bytes, 'x'))}) {
    CAPTURE(header);
    CHECK(parse_proxy_header(header).is == kind::invalid);
  }
}

} // namespace
} // namespace troupe
