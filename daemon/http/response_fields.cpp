#include "daemon/http/response_fields.hpp"

#include "config/text.hpp"
#include "daemon/syntax/ascii.hpp"
#include "daemon/syntax/header_text.hpp"

#include <ctime>

namespace troupe {
namespace {

using ascii::equal_ignoring_case;

/// What a script's headers said about the ones that the server writes.
struct claims {
  std::optional<std::size_t> content_length;
  bool close = false;
  bool date = false;
  bool request_id = false;
};

std::string_view current_date() {
  thread_local std::time_t formatted_at = 0;
  thread_local std::string date;
  if (const auto now = std::time(nullptr); now != formatted_at) {
    date = format_http_date(now);
    formatted_at = now;
  }
  return date;
}

/// The lines that are well formed and do not concern the framing.
claims list_script_fields(const response_head& head, bool keeps_type, const field_sink& emit) {
  claims claimed;
  for (const std::string_view line : head.headers) {
    const auto colon = line.find(':');
    if (colon == std::string_view::npos)
      continue;
    const auto name = trimmed(line.substr(0, colon));
    const auto value = trimmed(line.substr(colon + 1));
    if (name.empty() || !ascii::is_word(name, "-_.!#$%&'*+^`|~") || !is_field_text(line) ||
        (!keeps_type && equal_ignoring_case(name, "Content-Type")))
      continue;

    if (equal_ignoring_case(name, "Content-Length")) {
      claimed.content_length = ascii::to_number<std::size_t>(value);
    } else if (equal_ignoring_case(name, "Connection")) {
      claimed.close |= has_token(value, "close");
    } else if (!equal_ignoring_case(name, "Transfer-Encoding") &&
               !equal_ignoring_case(name, "Keep-Alive")) {
      claimed.date |= equal_ignoring_case(name, "Date");
      claimed.request_id |= equal_ignoring_case(name, "X-Request-ID");
      emit(name, value);
    }
  }
  return claimed;
}

} // namespace

// After a 1xx the client would wait for the real answer.
int final_status(const response_head& head) noexcept {
  return head.status >= 200 && head.status <= 599 ? head.status : 500;
}

bool is_field_text(std::string_view text) {
  return std::ranges::all_of(
      text, [](unsigned char c) { return c == '\t' || (c >= ' ' && c != '\x7f'); });
}

response_shape list_fields(const http_request& request, const response_head& head,
                           std::optional<std::size_t> body_size, const field_sink& emit) {
  const int status = final_status(head);
  // A cache would take PHP's default type for that of the body which it has.
  const auto claimed = list_script_fields(head, /*keeps_type=*/status != 304, emit);
  if (!claimed.date)
    emit("Date", current_date());
  if (!claimed.request_id)
    emit("X-Request-ID", request.id);

  const bool head_only = request.method == "HEAD";
  auto length = body_size;
  if (status == 204 || status == 304)
    length.reset();
  else if (status == 205)
    length = 0;
  else if (head_only && body_size.value_or(0) == 0)
    length = claimed.content_length; // PHP drops the output, so only the script knows its length.
  if (length)
    emit("Content-Length", std::to_string(*length));
  return {.has_body = !head_only && status != 204 && status != 205 && status != 304,
          .has_length = length.has_value(),
          .wants_close = claimed.close};
}

void list_interim_fields(const response_head& head, const field_sink& emit) {
  list_script_fields(head, /*keeps_type=*/false, emit);
}

} // namespace troupe
