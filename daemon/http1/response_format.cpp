#include "daemon/http1/response_format.hpp"

#include "daemon/http/response_fields.hpp"
#include "daemon/syntax/reason_phrase.hpp"

namespace troupe {
namespace {

field_sink begin_head(std::string& out, int status, std::string_view reason) {
  out.assign("HTTP/1.1 ").append(std::to_string(status)).append(" ").append(reason).append("\r\n");
  return [&out](std::string_view name, std::string_view value) {
    out.append(name).append(": ").append(value).append("\r\n");
  };
}

} // namespace

framing format_head(std::string& out, const http_request& request, const response_head& head,
                    std::optional<std::size_t> body_size, bool keep_alive) {
  const int status = final_status(head);
  const bool own_reason =
      status == head.status && !head.reason.empty() && is_field_text(head.reason);
  const auto append = begin_head(out, status, own_reason ? head.reason : reason_phrase(status));
  const auto shape = list_fields(request, head, body_size, append);

  framing chosen{
      .status = status, .has_body = shape.has_body, .keep_alive = keep_alive && !shape.wants_close};
  if (shape.has_body && !shape.has_length) {
    chosen.chunked = request.version == 11;
    chosen.keep_alive = chosen.keep_alive && chosen.chunked;
  }
  if (chosen.chunked)
    append("Transfer-Encoding", "chunked");
  if (!chosen.keep_alive)
    append("Connection", "close");
  else if (request.version == 10)
    append("Connection", "keep-alive");
  out.append("\r\n");
  return chosen;
}

void format_interim_head(std::string& out, const response_head& head) {
  const auto append = begin_head(out, head.status, reason_phrase(head.status));
  list_interim_fields(head, append);
  if (head.status == 101)
    append("Connection", "Upgrade");
  out.append("\r\n");
}

} // namespace troupe
