// From the handler's replies to the client.

#include "daemon/http1/connection.hpp"

#include "daemon/compression/content_coding.hpp"

#include <fmt/core.h>

#include <utility>

namespace troupe {

void connection::take(exchange_event&& message) {
  if (state_ != state::handling && state_ != state::streaming)
    return;
  if (message.what == exchange_event::kind::whole ||
      message.what == exchange_event::kind::stream_head) {
    const bool has_bytes = message.what == exchange_event::kind::whole && !message.body.file.file;
    home_.handler_of(*exchange_)
        .amend(*exchange_, message.head, has_bytes ? &message.body.bytes : nullptr);
  }

  switch (message.what) {
  case exchange_event::kind::refusal:
    return answer_refusal(message.reason);
  case exchange_event::kind::whole: {
    const auto coding = negotiate_coding(home_.config().compression, exchange_->request,
                                         message.head, message.body.size());
    state_ = state::flushing;
    if (coding.empty())
      return send_whole(message.head, std::move(message.body));
    return send_compressed(message.head, std::move(message.body), coding);
  }
  case exchange_event::kind::stream_head:
    state_ = state::streaming;
    return send(begin_answer(message.head, std::nullopt));
  case exchange_event::kind::chunk:
    return send_chunk(std::move(message.body));
  case exchange_event::kind::stream_end:
    state_ = state::flushing;
    return send(framing_.chunked ? "0\r\n\r\n" : "");
  case exchange_event::kind::stream_cut:
    return cut_stream();
  }
}

void connection::answer_refusal(refusal reason) {
  if (reason != refusal::withdrawn)
    home_.counts().refused[static_cast<std::size_t>(reason)].add();

  switch (reason) {
  case refusal::queue_full:
  case refusal::wait_timeout:
    return exchange_->respond_status(529, {"Retry-After: 3"});
  case refusal::shutting_down:
    return exchange_->respond_status(503, {"Retry-After: 5", "Connection: close"});
  case refusal::pool_unavailable:
    return exchange_->respond_status(500);
  case refusal::withdrawn:
    return close();
  }
}

std::string_view connection::begin_answer(const response_head& head,
                                          std::optional<std::size_t> body_size) {
  auto& text = home_.head_buffer();
  framing_ = format_head(text, exchange_->request, head, body_size,
                         keep_alive_ && !home_.ends_keep_alive());
  return std::string_view{text}.substr(std::exchange(probed_, false) ? 1 : 0);
}

void connection::send_whole(const response_head& head, payload&& body) {
  const auto text = begin_answer(head, body.size());
  send(text, framing_.has_body ? std::move(body) : payload{});
}

void connection::send_compressed(response_head& head, payload&& body, std::string_view coding) {
  if (const auto size = body.size(); size <= compressed_body::slice_bytes) {
    compressed_body whole{coding, std::move(body)};
    auto packed = whole.next();
    if (!packed || packed->size() >= size)
      return send_whole(head, whole.take_original());
    declare_coding(head, coding);
    return send_whole(head, std::move(*packed));
  }

  // The length is not known ahead, and HTTP/1.0 has no chunks to do without it.
  if (exchange_->request.version == 10 || !compressed_body::has_room())
    return send_whole(head, std::move(body));
  declare_coding(head, coding);
  const auto text = begin_answer(head, std::nullopt);
  if (framing_.has_body)
    compressing_ = std::make_unique<compressed_body>(coding, std::move(body));
  send(text);
}

void connection::send_compressed_slice() {
  auto slice = compressing_->next();
  if (!slice)
    return close();
  if (slice->size() == 0)
    return send({});
  if (compressing_->finished())
    compressing_.reset();
  const auto size_line = fmt::format("{:x}\r\n", slice->size());
  send(size_line, std::move(*slice), compressing_ ? "\r\n" : "\r\n0\r\n\r\n");
}

void connection::send_chunk(payload&& chunk) {
  // An empty chunk would mark the end of the stream.
  if (!framing_.has_body || chunk.size() == 0)
    return;
  if (!framing_.chunked)
    return send({}, std::move(chunk));
  const auto size_line = fmt::format("{:x}\r\n", chunk.size());
  send(size_line, std::move(chunk), "\r\n");
}

void connection::cut_stream() {
  // Chunks that stop short of the last one show the cut. Without chunks, only a reset does.
  if (framing_.has_body && !framing_.chunked) {
    transport_.reset_on_close();
    input_ended_ = true;
  }
  framing_.keep_alive = false;
  state_ = state::flushing;
  send({});
}

void connection::send(std::string_view before, payload&& body, std::string_view after) {
  home_.counts().response_bytes.add(body.size());
  body_bytes_ += body.size();
  // More output behind a full socket is no progress, so it leaves the deadline as it is.
  const bool was_waiting = !outbox_.empty();
  const auto result = outbox_.send(before, std::move(body), after);
  if (!was_waiting)
    on_written(result);
}

void connection::resume_output() {
  if (compressing_ && outbox_.empty())
    send_compressed_slice();
  else
    on_written(outbox_.resume());
}

void connection::on_written(outbox::outcome result) {
  if (result == outbox::outcome::failed) {
    close();
  } else if (result == outbox::outcome::waiting || compressing_) {
    expire_after(home_.config().write_timeout);
    wait(io_socket::wait_write, awaits_room_, &connection::resume_output);
  } else if (state_ == state::flushing) {
    end_request();
  } else if (answering()) {
    deadline_ = never;
  }
}

void connection::end_request() {
  record_outcome(framing_.status);
  exchange_.reset();
  state_ = state::idle;

  if (!framing_.keep_alive || home_.draining()) {
    const bool more_may_come = !input_ended_ && (rejected_ || !backlog_.empty());
    return more_may_come ? linger() : close();
  }

  expire_after(home_.config().keep_alive_timeout);
  if (!backlog_.empty())
    read_backlog();
  if (input_ended_ && reading())
    return close();
  watch_input();
}

} // namespace troupe
