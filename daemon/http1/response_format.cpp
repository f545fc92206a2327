#include "daemon/http1/response_format.hpp"

#include "config/text.hpp"
#include "daemon/syntax/ascii.hpp"
#include "daemon/syntax/header_text.hpp"
#include "daemon/syntax/reason_phrase.hpp"

#include <boost/beast/http/rfc7230.hpp>
#include <boost/beast/http/status.hpp>
#include <fmt/format.h>

#include <ctime>

namespace troupe {

namespace {

namespace http = boost::beast::http;
using ascii::equal_ignoring_case;

/// What a script's headers said about the ones that the server writes.
struct claims {
  std::optional<std::size_t> content_length;
  bool close = false;
  bool date = false;
  bool request_id = false;
};

bool is_field_text(std::string_view text) {
  return std::ranges::all_of(
      text, [](unsigned char c) { return c == '\t' || (c >= ' ' && c != '\x7f'); });
}

std::string_view current_date() {
  thread_local std::time_t formatted_at = 0;
  thread_local std::string date;
  if (const auto now = std::time(nullptr); now != formatted_at) {
    date = format_http_date(now);
    formatted_at = now;
  }
  return date;
}

void append_field(std::string& out, std::string_view name, std::string_view value) {
  out.append(name).append(": ").append(value).append("\r\n");
}

/// Copies the lines that are well formed and do not concern the framing.
claims append_script_fields(std::string& out, const response_head& head) {
  claims claimed;
  for (const std::string_view line : head.headers) {
    const auto colon = line.find(':');
    if (colon == std::string_view::npos)
      continue;
    const auto name = trimmed(line.substr(0, colon));
    const auto value = trimmed(line.substr(colon + 1));
    if (name.empty() || !ascii::is_word(name, "-_.!#$%&'*+^`|~") || !is_field_text(value))
      continue;
    // A cache would take PHP's default type for that of the body which it has.
    if (head.status == 304 && equal_ignoring_case(name, "Content-Type"))
      continue;

    if (equal_ignoring_case(name, "Content-Length")) {
      claimed.content_length = ascii::to_number<std::size_t>(value);
    } else if (equal_ignoring_case(name, "Connection")) {
      claimed.close |= http::token_list{value}.exists("close");
    } else if (!equal_ignoring_case(name, "Transfer-Encoding") &&
               !equal_ignoring_case(name, "Keep-Alive")) {
      claimed.date |= equal_ignoring_case(name, "Date");
      claimed.request_id |= equal_ignoring_case(name, "X-Request-ID");
      append_field(out, name, value);
    }
  }
  return claimed;
}

} // namespace

framing format_head(std::string& out, const http_request& request, const response_head& head,
                    std::optional<std::size_t> body_size, bool keep_alive) {
  // After a 1xx the client would wait for the real answer.
  const int status = head.status >= 200 && head.status <= 599 ? head.status : 500;
  const bool own_reason =
      status == head.status && !head.reason.empty() && is_field_text(head.reason);
  out.assign("HTTP/1.1 ").append(std::to_string(status)).append(" ");
  out.append(own_reason ? head.reason : reason_phrase(status)).append("\r\n");

  const auto claimed = append_script_fields(out, head);
  if (!claimed.date)
    append_field(out, "Date", current_date());
  if (!claimed.request_id)
    append_field(out, "X-Request-ID", request.id);

  const bool head_only = request.method == "HEAD";
  auto length = body_size;
  if (status == 204 || status == 304)
    length.reset();
  else if (status == 205)
    length = 0;
  else if (head_only && body_size.value_or(0) == 0)
    length = claimed.content_length; // PHP drops the output, so only the script knows its length.

  framing chosen{.status = status,
                 .has_body = !head_only && status != 204 && status != 205 && status != 304,
                 .keep_alive = keep_alive && !claimed.close};
  if (length) {
    append_field(out, "Content-Length", std::to_string(*length));
  } else if (chosen.has_body && request.version == 11) {
    chosen.chunked = true;
    append_field(out, "Transfer-Encoding", "chunked");
  } else if (chosen.has_body) {
    chosen.keep_alive = false;
  }

  if (!chosen.keep_alive)
    append_field(out, "Connection", "close");
  else if (request.version == 10)
    append_field(out, "Connection", "keep-alive");
  out.append("\r\n");
  return chosen;
}

} // namespace troupe
