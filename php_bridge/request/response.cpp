#include "php_bridge/request/response.hpp"

#include "actors/requests/spool_quota.hpp"
#include "config/text.hpp"
#include "php_bridge/engine/boundary.hpp"
#include "php_bridge/engine/context.hpp"
#include "php_bridge/engine/waiting.hpp"

#include <spdlog/spdlog.h>

#include <charconv>
#include <system_error>

namespace troupe::php {
namespace {

constexpr std::size_t most_unread_chunks = 64;

/// Nothing holds them back for a client that does not read.
constexpr std::size_t most_hints = 16;

/// An open stream sends this much without being flushed.
constexpr std::size_t chunk_bytes = std::size_t{64} << 10U;

std::string_view after_first_word(std::string_view line) {
  const auto next = line.find_first_not_of(' ', line.find(' '));
  return next == std::string_view::npos ? std::string_view{} : line.substr(next);
}

/// From a `Status` header's value, such as `404 Not Found`. nginx answers 502 if it has no code.
void take_status(response_head& head, std::string_view text) {
  text = trimmed(text);
  const auto code = text.substr(0, 3);
  const auto parsed = std::from_chars(code.begin(), code.end(), head.status);
  const bool is_valid = parsed.ptr == code.begin() + 3 && head.status >= 100;
  head.status = is_valid ? head.status : 502;
  head.reason = is_valid ? after_first_word(text) : "";
}

/// `output_buffering` is for pages. What a stream has printed goes out at its next flush.
std::string_view stop_default_buffering() noexcept {
  if (PG(output_buffering) == 0 || zend_stack_is_empty(&OG(handlers)))
    return {};
  auto& lowest = **static_cast<php_output_handler**>(zend_stack_base(&OG(handlers)));
  if (view(lowest.name) != "default output handler" ||
      std::cmp_not_equal(lowest.size, PG(output_buffering)))
    return {};
  lowest.size = 1;
  return {lowest.buffer.data, std::exchange(lowest.buffer.used, 0)};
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
    head_.reason = after_first_word(after_first_word(made.http_status_line));
  // As under FPM, the first `Status` header counts, unless a status line names an error.
  bool is_decided = made.http_status_line && head_.status != 200;
  head_.headers.reserve(made.headers.count);
  for (const auto* each = made.headers.head; each; each = each->next) {
    constexpr std::string_view status = "Status:";
    const std::string_view line{header_in(*each).header, header_in(*each).header_len};
    if (!begins_with(header_in(*each).header, status))
      head_.headers.emplace_back(line);
    else if (!std::exchange(is_decided, true))
      take_status(head_, line.substr(status.size()));
  }
}

void response::send_hints(int status) {
  if (now_ != phase::held || hints_sent_++ >= most_hints)
    return;
  response_head hints{.status = status, .reason = {}, .headers = {}};
  for (const auto* each = SG(sapi_headers).headers.head; each; each = each->next)
    if (const auto& line = header_in(*each); !begins_with(line.header, "Status:"))
      hints.headers.emplace_back(line.header, line.header_len);
  client_.inform(std::move(hints));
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
  if (!kept || !spool_quota::enter(body_, home_.common().config.http)) {
    spdlog::error("request {}: cannot buffer the response: {}", client_.request.id,
                  kept ? "responses have filled http.spool_max_bytes"
                       : std::generic_category().message(errno));
    head_ = {.status = 503, .reason = {}, .headers = {}};
    body_ = {};
    cut_short_ = true;
    finish();
  } else if (is_open() && body_.size() >= chunk_bytes && !output.empty()) {
    flush();
  }
}

void response::flush() {
  if (is_finished())
    return;
  guarded(sapi_send_headers);
  // What was printed may still be in the default buffer, and not have met the client's absence.
  if (!is_streaming())
    return write({});
  write(stop_default_buffering());
  if (is_finished())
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
  close_socket(cause == interruption::shutdown ? close_code::restart : close_code::internal_error);
  // A client of server-sent events takes their end as a reason to reconnect.
  cut_short_ = cause != interruption::shutdown || !is_event_stream();
  if (SG(headers_sent))
    return;
  const intptr_t status = cause == interruption::shutdown     ? 503
                          : cause == interruption::time_limit ? 504
                                                              : 500;
  sapi_header_line own_status{ZEND_STRL("Status"), {}};
  sapi_header_op(SAPI_HEADER_DELETE, &own_status);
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

void response::replace(response_head head) {
  head_ = std::move(head);
  body_ = {};
  finish();
}

std::shared_ptr<web_socket> response::open_socket(socket_options options) {
  guarded(sapi_send_headers);
  std::ranges::move(head_.headers, std::back_inserter(options.headers));
  now_ = phase::finished;
  answer<std::shared_ptr<web_socket>> opened;
  client_.open_socket(std::move(options), opened.ask());
  context::current()->wait_uninterrupted(opened);
  if (opened.get())
    socket_.emplace(opened.get());
  return opened.get();
}

void response::follow_topics(std::vector<std::string> names) {
  now_ = phase::finished;
  answer<bool> done;
  client_.follow_topics(std::move(names), done.ask());
  context::current()->wait_uninterrupted(done);
}

void response::refuse(refusal reason) {
  now_ = phase::finished;
  client_.refuse(reason);
}

} // namespace troupe::php
