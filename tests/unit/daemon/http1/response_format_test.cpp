#include "daemon/http1/response_format.hpp"

#include <doctest/doctest.h>

#include <string>
#include <utility>

namespace troupe {
namespace {

constexpr auto stream = std::nullopt;

/// The head with `|` for each line end, less the two headers that every response has.
std::string head_of(const response_head& head, std::optional<std::size_t> body_size,
                    const std::string& method = "GET", unsigned version = 11) {
  http_request request;
  request.method = method;
  request.version = version;
  std::string text;
  const auto chosen = format_head(text, request, head, body_size, true);

  for (const char* name : {"Date: ", "X-Request-ID: "}) {
    const auto start = text.find(name);
    REQUIRE(start != std::string::npos);
    text.erase(start, text.find('\n', start) + 1 - start);
  }
  for (auto end = text.find("\r\n"); end != std::string::npos; end = text.find("\r\n"))
    text.replace(end, 2, "|");
  return text + (chosen.has_body ? "body" : "");
}

response_head with_status(int status, std::string reason = {}) {
  return {.status = status, .reason = std::move(reason), .headers = {}};
}

response_head with_headers(std::vector<std::string> lines) {
  return {.status = 200, .reason = {}, .headers = std::move(lines)};
}

TEST_CASE("format_head: the framing is the server's, whatever the script claims") {
  const auto liar = with_headers({"content-length: 99", "Transfer-Encoding: gzip"});
  CHECK(head_of(liar, 5) == "HTTP/1.1 200 OK|Content-Length: 5||body");
  CHECK(head_of(liar, stream) == "HTTP/1.1 200 OK|Transfer-Encoding: chunked||body");
  CHECK(head_of(liar, stream, "GET", 10) == "HTTP/1.1 200 OK|Connection: close||body");
  CHECK(head_of(liar, 5, "GET", 10) ==
        "HTTP/1.1 200 OK|Content-Length: 5|Connection: keep-alive||body");
  CHECK(head_of(with_headers({"Connection: Close"}), 0) ==
        "HTTP/1.1 200 OK|Content-Length: 0|Connection: close||body");
}

TEST_CASE("format_head: HEAD and some statuses have no body") {
  CHECK(head_of(with_status(204), 5) == "HTTP/1.1 204 No Content||");
  CHECK(head_of(with_status(205), stream) == "HTTP/1.1 205 Reset Content|Content-Length: 0||");
  CHECK(head_of(with_status(304), stream) == "HTTP/1.1 304 Not Modified||");
  CHECK(head_of({}, 5, "HEAD") == "HTTP/1.1 200 OK|Content-Length: 5||");
  CHECK(head_of({}, 0, "HEAD") == "HTTP/1.1 200 OK||");
  CHECK(head_of(with_headers({"Content-Length: 7"}), 0, "HEAD") ==
        "HTTP/1.1 200 OK|Content-Length: 7||");
}

TEST_CASE("format_head: the status line is always valid") {
  for (const int status : {-1, 0, 100, 199, 600, 23505})
    CHECK(head_of(with_status(status, "Odd"), 0) ==
          "HTTP/1.1 500 Internal Server Error|Content-Length: 0||body");
  CHECK(head_of(with_status(299), 0) == "HTTP/1.1 299 |Content-Length: 0||body");
  CHECK(head_of(with_status(200, "Fine"), 0) == "HTTP/1.1 200 Fine|Content-Length: 0||body");
  CHECK(head_of(with_status(200, "a\r\nb: c"), 0) == "HTTP/1.1 200 OK|Content-Length: 0||body");
}

TEST_CASE("format_head: header lines are tidied, and broken ones dropped") {
  CHECK(head_of(with_headers({"A:b", "A:  c ", "Empty:", "HTTP/", "no colon", ": x", "a b: c",
                              "B: 1\r\nC: 2", "D: 1\r\n", "E:\n1", "\rF: 1", "Content-Length : 9"}),
                0) == "HTTP/1.1 200 OK|A: b|A: c|Empty: |Content-Length: 0||body");
}

} // namespace
} // namespace troupe
