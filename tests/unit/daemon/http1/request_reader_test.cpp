#include "daemon/http1/request_reader.hpp"

#include <doctest/doctest.h>

#include <string>

namespace troupe {
namespace {

using progress = request_reader::progress;

constexpr std::size_t header_limit = 256;
constexpr std::size_t body_limit = 64;

struct reading {
  http_request request;
  progress reached = progress::in_head;
  int status = 0;
  std::string rest;
};

/// Offers `bytes` as a connection would if they came `step` at a time.
reading read(std::string_view bytes, std::size_t step) {
  http_settings limits;
  limits.max_header_bytes = header_limit;
  limits.max_body_bytes = limits.buffer_bytes = body_limit;
  reading result;
  request_reader reader{limits, [&]() -> const http_settings& { return limits; }};
  reader.begin(result.request);
  while (!bytes.empty() && result.reached < progress::complete) {
    result.rest += bytes.substr(0, step);
    bytes.remove_prefix(std::min(step, bytes.size()));
    std::string_view input = result.rest;
    result.reached = reader.read(input);
    result.rest = std::string{input};
  }
  result.rest += bytes;
  result.status = reader.rejection();
  return result;
}

void check_status(const std::string& bytes, int status) {
  for (std::size_t step = 1; step <= bytes.size(); ++step) {
    const auto result = read(bytes, step);
    REQUIRE_MESSAGE(result.status == status, bytes, " in steps of ", step);
    REQUIRE(result.reached == (status == 0 ? progress::complete : progress::rejected));
  }
}

std::string post(const std::string& rest) {
  return "POST / HTTP/1.1\r\nHost: a\r\n" + rest;
}

std::string chunked(const std::string& body) {
  return post("Transfer-Encoding: chunked\r\n\r\n" + body);
}

TEST_CASE("request_reader: a request reads the same however it is split") {
  const std::string bytes = "PUT /a?b=1?c HTTP/1.1\r\nHost: Example.org:81\r\nx-a:  1 \r\n"
                            "Transfer-Encoding: chunked\r\n\r\n"
                            "3;note=x\r\nabc\r\nA\r\n0123456789\r\n0\r\nX-Trailer: 1\r\n\r\nNEXT";
  for (std::size_t step = 1; step <= bytes.size(); ++step) {
    CAPTURE(step);
    const auto [request, reached, status, rest] = read(bytes, step);
    REQUIRE(reached == progress::complete);
    CHECK(request.method + ' ' + request.uri + ' ' + request.query == "PUT /a?b=1?c b=1?c");
    CHECK(request.host == "example.org");
    CHECK(request.port == 81);
    REQUIRE(request.headers.size() == 3);
    CHECK(request.headers[1].name + '=' + request.headers[1].value == "x-a=1");
    CHECK(std::string{request.body.memory()} == "abc0123456789");
    CHECK(rest == "NEXT");
  }
  check_status(chunked("0\r\n\r\n"), 0);
  check_status("GET / HTTP/1.0\r\n\r\n", 0);
}

TEST_CASE("request_reader: an absolute target names the host") {
  const auto result = read("GET HTTP://[::1]:8?q HTTP/1.1\r\nHost: other\r\n\r\n", header_limit);
  CHECK(result.request.uri == "/?q");
  CHECK(result.request.host == "[::1]");
  CHECK(result.request.port == 8);
}

TEST_CASE("request_reader: the limits are exact") {
  const auto head_of = [](std::size_t size) {
    return post("A: " + std::string(size - post("A: \r\n\r\n").size(), 'a') + "\r\n\r\n");
  };
  check_status(head_of(header_limit), 0);
  check_status(head_of(header_limit + 1), 431);
  check_status("GET /" + std::string(header_limit, 'a'), 414);

  const std::string full(body_limit, 'a');
  check_status(post("Content-Length: 64\r\n\r\n" + full), 0);
  check_status(post("Content-Length: 65\r\n\r\n"), 413);
  check_status(chunked("40\r\n" + full + "\r\n0\r\n\r\n"), 0);
  check_status(chunked("40\r\n" + full + "\r\n1\r\n"), 413);
  check_status(chunked("1;" + std::string(header_limit, 'a')), 431);
}

TEST_CASE("request_reader: a body whose end is in doubt is rejected") {
  check_status(post("Content-Length: 1\r\nContent-Length: 2\r\n\r\n"), 400);
  check_status(post("Content-Length: -1\r\n\r\n"), 400);
  check_status(post("Content-Length: 1\r\nTransfer-Encoding: chunked\r\n\r\n"), 400);
  check_status(post("Transfer-Encoding: chunked\r\nContent-Length: 1\r\n\r\n"), 400);
  check_status(post("Transfer-Encoding: gzip\r\n\r\n"), 501);
  check_status(post("Transfer-Encoding: gzip, chunked\r\n\r\n"), 501);
  check_status("POST / HTTP/1.0\r\nTransfer-Encoding: chunked\r\n\r\n", 400);
  check_status(chunked("x\r\n\r\n"), 400);
}

TEST_CASE("request_reader: HTTP/1.1 needs one valid Host") {
  check_status("GET / HTTP/1.1\r\n\r\n", 400);
  check_status(post("Host: a\r\n\r\n"), 400);
  for (const std::string host : {"a b", "a/b", "a@b", "..", "a:x", "a:65536", ":1", "::1", "[::1"})
    check_status("GET / HTTP/1.1\r\nHost: " + host + "\r\n\r\n", 400);
  for (const std::string host : {"", "a_b.c-d.", "a:", "1.2.3.4:65535", "[::1]"})
    check_status("GET / HTTP/1.1\r\nHost: " + host + "\r\n\r\n", 0);
}

} // namespace
} // namespace troupe
