#include "php_bridge/engine/response.hpp"

#include "actors/workers/spool_ledger.hpp"
#include "php_bridge/engine/boundary.hpp"
#include "php_bridge/engine/context.hpp"
#include "php_bridge/engine/waiting.hpp"

#include <spdlog/spdlog.h>

#include <system_error>

namespace troupe::php {
namespace {

constexpr std::size_t most_unread_chunks = 64;

/// An open stream sends this much without being flushed.
constexpr std::size_t chunk_bytes = std::size_t{64} << 10U;

/// The words after the code in a line such as `HTTP/1.1 418 Short and stout`.
std::string_view reason_of(std::string_view line) {
  for (int word = 0; word < 2; ++word) {
    const auto next = line.find_first_not_of(' ', line.find(' '));
    line = next == std::string_view::npos ? std::string_view{} : line.substr(next);
  }
  return line;
}

bool begins_with(const char* text, std::string_view start) noexcept {
  return text && strncasecmp(text, start.data(), start.size()) == 0;
}

const sapi_header_struct& header_in(const zend_llist_element& element) noexcept {
  return *reinterpret_cast<const sapi_header_struct*>(element.data);
}

bool has_header(std::string_view name, std::string_view start) noexcept {
  for (const auto* each = SG(sapi_headers).headers.head; each; each = each->next)
    if (const char* line = header_in(*each).header; begins_with(line, name)) {
      line += name.size();
      return begins_with(line + strspn(line, " \t"), start);
    }
  return false;
}

bool is_event_stream() noexcept {
  return has_header("Content-Type:", "text/event-stream");
}

} // namespace

response::response(exchange& client, const worker& home)
    : client_{client}, home_{home}, body_{home.common().config.http.buffer_bytes} {}

void response::commit_head() {
  auto& made = SG(sapi_headers);
  head_.status = made.http_response_code;
  if (made.http_status_line)
    head_.reason = reason_of(made.http_status_line);
  head_.headers.reserve(made.headers.count);
  for (const auto* each = made.headers.head; each; each = each->next)
    head_.headers.emplace_back(header_in(*each).header, header_in(*each).header_len);
}

// The last is how applications ask nginx not to buffer.
bool response::is_streaming() const noexcept {
  return asked_to_stream_ || is_open() || is_event_stream() ||
         has_header("X-Accel-Buffering:", "no");
}

void response::write(std::string_view output) {
  if (is_finished())
    return;
  if (client_.client_gone && !is_streaming())
    return notice_lost_client(home_.is_classic());

  const bool kept = body_.append(output);
  if (!kept || !spool_ledger::enter(body_, home_.common().config.http.spool_max_bytes)) {
    spdlog::error("request {}: cannot buffer the response: {}", client_.request.id,
                  kept ? "responses have filled http.spool_max_bytes"
                       : std::generic_category().message(errno));
    head_ = {.status = 503, .reason = {}, .headers = {}};
    body_ = {};
    cut_short_ = true;
    finish();
  } else if (is_open() && body_.size() >= chunk_bytes) {
    flush();
  }
}

void response::flush() {
  if (is_finished())
    return;
  guarded(sapi_send_headers);
  if (!is_streaming())
    return;
  if (std::exchange(now_, phase::open) == phase::held)
    client_.open_stream(std::move(head_));
  send_chunk();
  wait_for_room();
  // Nothing is ever sent of the answer to HEAD, so an endless stream would not learn to stop.
  if (client_.client_gone || SG(request_info).headers_only)
    notice_lost_client(true);
}

void response::send_chunk() {
  if (body_.size() == 0)
    return;
  client_.write(std::exchange(body_, spool{home_.common().config.http.buffer_bytes}),
                [read = std::make_shared<reply<bool>>(unread_chunks_.emplace_back().ask())] {
                  (*read)(true);
                });
}

void response::wait_for_room() {
  auto& running = *context::current();
  if (home_.is_closing() && running.interrupted_by == interruption::none)
    running.interrupt(interruption::shutdown);
  while (!unread_chunks_.empty() && unread_chunks_.front().ready())
    unread_chunks_.pop_front();
  if (unread_chunks_.size() >= most_unread_chunks) {
    auto& oldest = unread_chunks_.front();
    oldest.watch(running);
    running.wait([&] { return oldest.ready(); });
    oldest.unwatch();
  }
  if (EG(current_execute_data))
    check_interruption();
}

// It ends as `exit` does: no `finally` runs, but shutdown functions and destructors do, and those
// may write again.
void response::notice_lost_client(bool ends_request) const {
  PG(connection_status) |= PHP_CONNECTION_ABORTED;
  auto& running = *context::current();
  if (ends_request && !PG(ignore_user_abort) && EG(current_execute_data) && !EG(exception) &&
      running.interrupted_by == interruption::none && !std::exchange(running.hung_up, true))
    guarded(zend_throw_unwind_exit);
}

void response::fail(interruption cause) {
  // A client of server-sent events takes their end as a reason to reconnect.
  cut_short_ = cause != interruption::shutdown || !is_event_stream();
  if (SG(headers_sent))
    return;
  const intptr_t status = cause == interruption::shutdown     ? 503
                          : cause == interruption::time_limit ? 504
                                                              : 500;
  sapi_header_op(SAPI_HEADER_SET_STATUS, reinterpret_cast<void*>(status));
  if (cause == interruption::shutdown)
    sapi_add_header_ex(ZEND_STRL("Retry-After: 5"), true, true);
}

void response::finish() {
  finished_unread_ = lost_its_client();
  const auto before = std::exchange(now_, phase::finished);
  if (before == phase::held) {
    client_.respond(std::move(head_), std::move(body_));
  } else if (before == phase::open) {
    send_chunk();
    client_.close_stream(!cut_short_);
  }
}

void response::refuse(refusal reason) {
  now_ = phase::finished;
  client_.refuse(reason);
}

} // namespace troupe::php
