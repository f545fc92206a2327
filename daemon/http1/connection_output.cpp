// From the handler's replies to the client.

#include "daemon/http1/connection.hpp"

#include <fmt/core.h>

#include <utility>

namespace troupe {

void connection::take(exchange_event&& message) {
  using enum exchange_event::kind;
  if ((state_ != state::handling && state_ != state::streaming) ||
      message.serial != exchange_->serial)
    return;
  if (message.what == whole || message.what == stream_head)
    home_.handler_of(*exchange_).amend(*exchange_, message);

  switch (message.what) {
  case refusal:
    return message.reason == troupe::refusal::withdrawn
               ? close()
               : home_.answer_refusal(*exchange_, message.reason);
  case hints:
    return send_interim(message.head);
  case upgrade:
    state_ = state::flushing;
    framing_ = {.status = message.head.status};
    return message.head.headers.empty() ? send({}) : send_interim(message.head);
  case whole:
    return send_whole(message.head, std::move(message.body));
  case stream_head:
    state_ = state::streaming;
    return send(begin_answer(message.head, exchange_->stream_size));
  case chunk:
    return send_chunk(std::move(message.body));
  case stream_end:
    state_ = state::flushing;
    return send(framing_.chunked ? "0\r\n\r\n" : "");
  case stream_cut:
    return cut_stream();
  }
}

void connection::send_interim(const response_head& head) {
  if (exchange_->request.version == 10)
    return;
  auto& text = home_.head_buffer();
  format_interim_head(text, head);
  send(std::string_view{text}.substr(std::exchange(probed_, false) ? 1 : 0));
}

std::string_view connection::begin_answer(const response_head& head,
                                          std::optional<std::size_t> body_size) {
  auto& text = home_.head_buffer();
  framing_ = format_head(text, exchange_->request, head, body_size,
                         keep_alive_ && !home_.ends_keep_alive());
  return std::string_view{text}.substr(std::exchange(probed_, false) ? 1 : 0);
}

void connection::send_whole(response_head& head, payload&& body) {
  state_ = state::flushing;
  compressing_ = compress(limits().compression, exchange_->request, head, body);
  const auto text = begin_answer(head, compressing_ ? std::nullopt : std::optional{body.size()});
  if (!framing_.has_body)
    compressing_.reset();
  send(text, framing_.has_body && !compressing_ ? std::move(body) : payload{});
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
    link_->wire.reset_on_close();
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
    expire_after(limits().write_timeout);
    wait(socket_event::room, awaits_room_, &connection::resume_output);
  } else if (state_ == state::flushing) {
    end_request();
  } else if (answering()) {
    expire_at(never);
  }
}

void connection::end_request() {
  home_.record_outcome(*exchange_, take_outcome(framing_.status));
  const auto ended = std::exchange(exchange_, nullptr);
  if (framing_.status == 101) {
    state_ = state::closed;
    link_->unread = backlog_.substr(backlog_used_);
    return become(std::exchange(ended->successor, nullptr));
  }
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
