// From a stream's frames to the handler, and its deadlines and its end.

#include "daemon/http2/stream.hpp"

#include "daemon/http/intake.hpp"
#include "daemon/http2/session.hpp"
#include "daemon/syntax/ascii.hpp"
#include "daemon/syntax/header_text.hpp"

namespace troupe::http2 {
namespace {

/// A session may have a hundred uploads at once, so each goes to a file sooner.
constexpr std::size_t most_body_in_memory = std::size_t{64} << 10U;

} // namespace

http_handler& stream::handler() const {
  return owner_.home().handler_of(*exchange_);
}

void stream::begin() {
  exchange_ = owner_.home().replies().open_exchange(weak_from_this());
  exchange_->request.version = 20;
  intake::begin(exchange_->request, owner_.link());
  expire_after(owner_.home().config().header_timeout);
}

// nghttp2 has checked the characters, the pseudo-headers and their order.
void stream::add_field(std::string_view name, std::string_view value) {
  // As HTTP/1.1 would have written it. Nothing is kept past the limit, however well it compressed.
  head_bytes_ += name.size() + value.size() + 4;
  if (head_bytes_ > owner_.home().config().max_header_bytes)
    return reject(name == ":path" ? 414 : 431);

  auto& request = exchange_->request;
  if (name == ":method") {
    request.method = value;
  } else if (name == ":path") {
    intake::add_target(request, value);
  } else if (name == ":authority" || name == "host") {
    if (!std::exchange(has_host_, true)) {
      intake::add_header(request, "host", value);
      reject(intake::name_host(request, value));
    } else if (!ascii::equal_ignoring_case(header_value(request, "host"), value)) {
      reject(400);
    }
  } else if (name == "cookie") {
    cookies_.append(cookies_.empty() ? "" : "; ").append(value);
  } else if (!name.starts_with(':')) {
    intake::add_header(request, name, value);
    if (name == "content-length")
      declared_size_ = ascii::to_number<std::size_t>(value).value_or(0);
    if (name == "expect" &&
        !(expects_continue_ = ascii::equal_ignoring_case(value, "100-continue")))
      reject(417);
  }
}

void stream::end_head(bool has_body) {
  auto& request = exchange_->request;
  if (!cookies_.empty())
    request.headers.push_back({"cookie", std::move(cookies_)});
  const auto& limits = handler().limits();
  if (!request.uri.starts_with('/'))
    reject(400);
  if (declared_size_ > limits.max_body_bytes)
    reject(413);
  if (rejection_ != 0)
    return refuse_if_rejected();
  if (!handler().admit(*exchange_))
    return await_answer();

  state_ = state::reading_body;
  if (!has_body)
    return;
  request.body = spool{std::min(limits.buffer_bytes, most_body_in_memory)};
  expire_after(limits.body_timeout);
  if (expects_continue_)
    send_interim({.status = 100, .reason = {}, .headers = {}});
}

void stream::add_body(std::string_view bytes) {
  if (state_ != state::reading_body)
    return;
  expire_after(handler().limits().body_timeout);
  reject(intake::add_body(exchange_->request, bytes, handler().limits()));
  refuse_if_rejected();
}

void stream::end_body() {
  if (state_ != state::reading_body)
    return;
  await_answer();
  owner_.home().hand_over(exchange_);
}

void stream::await_answer() {
  state_ = state::handling;
  deadline_ = never;
  owner_.home().counts().count_request(exchange_->request.method, exchange_->request.body.size());
  owner_.link().client.until_first_request.reset();
}

void stream::refuse_if_rejected() {
  if (rejection_ == 0)
    return;
  await_answer();
  exchange_->respond_status(rejection_);
}

void stream::expire_after(io_clock::duration patience) {
  owner_.check_by(deadline_ = io_clock::now() + patience);
}

bool stream::check_deadline(io_clock::time_point now) {
  // One whose own window is open only waits for its turn, as long as another is moving.
  if (deadline_ <= now && !is_reading() && state_ != state::answered &&
      nghttp2_session_get_stream_remote_window_size(owner_.frames(), id_) > 0)
    deadline_ = owner_.moved_at() + handler().limits().write_timeout;
  if (deadline_ > now) {
    owner_.check_by(deadline_);
  } else if (state_ == state::reading_body) {
    reject(408);
    refuse_if_rejected();
  } else if (state_ != state::reading_head) {
    reset(state_ == state::answered ? NGHTTP2_NO_ERROR : NGHTTP2_CANCEL);
  }
  // Nothing else can come in the middle of a head.
  return state_ != state::reading_head || deadline_ > now;
}

void stream::record_outcome() {
  if (std::exchange(state_, state::answered) != state::answered)
    owner_.home().record_outcome(*exchange_, outcome());
}

std::shared_ptr<http_exchange> stream::end() {
  const bool is_unfinished = !is_reading() && state_ != state::answered;
  state_ = state::answered;
  if (!is_unfinished)
    return nullptr;
  owner_.home().record_abort(exchange_, outcome());
  return exchange_;
}

} // namespace troupe::http2
