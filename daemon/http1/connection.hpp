/// One client's HTTP/1.1 connection: reads a whole request, hands it to the handler, writes the
/// answer, and goes on to the next. Pipelined requests wait their turn unparsed.
///
/// The loop only says when the socket is ready; the reads and writes are our own. That way all the
/// connections of a thread share one read buffer, and an answer leaves without a trip round the
/// loop.
///
/// Thread: its I/O thread.
#pragma once

#include "daemon/compression/compressed_body.hpp"
#include "daemon/http/inbox.hpp"
#include "daemon/http/socket_connection.hpp"
#include "daemon/http1/request_reader.hpp"
#include "daemon/http1/response_format.hpp"
#include "daemon/net/outbox.hpp"

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace troupe {

class connection final : public socket_connection, public exchange_writer {
public:
  connection(io_thread& home, std::unique_ptr<client_link> link);

  void start() override;
  void take(exchange_event&& message) override;
  [[nodiscard]] bool may_bring_request() const noexcept override {
    return reading() || (state_ == state::handling && exchange_->is_held) ||
           (state_ == state::flushing && framing_.keep_alive && !home_.draining());
  }
  void close_if_idle() override;
  void close() override;

private:
  /// In the order that a request goes through them. Any may give way to `closed`.
  enum class state : std::uint8_t {
    idle,
    reading_head,
    reading_body,
    /// The handler has the request, and nothing of the answer has come.
    handling,
    streaming,
    /// The whole answer is in the outbox, or in `compressing_`. Next comes `idle` or `lingering`.
    flushing,
    lingering,
    closed,
  };

  // connection_input.cpp
  void watch_input();
  void receive();
  void on_end_of_input();
  void read_backlog();
  void read_request(std::string_view& input);
  void begin_request();
  void hand_over(bool is_admitted);
  void reject(int status);
  void leave_unread();
  void await_answer(bool keep_alive);

  // connection_output.cpp
  void send_interim(const response_head& head);
  std::string_view begin_answer(const response_head& head, std::optional<std::size_t> body_size);
  void send_whole(response_head& head, payload&& body);
  void send_compressed_slice();
  void send_chunk(payload&& chunk);
  void cut_stream();
  void send(std::string_view before, payload&& body = {}, std::string_view after = {});
  void resume_output();
  void on_written(outbox::outcome result);
  void end_request();

  // connection.cpp
  void on_deadline() override;
  void linger();
  [[nodiscard]] request_outcome take_outcome(int status);

  /// Those of the present request's site.
  [[nodiscard]] const http_settings& limits() const {
    return home_.handler_of(*exchange_).limits();
  }
  [[nodiscard]] bool reading() const noexcept { return state_ <= state::reading_body; }
  [[nodiscard]] bool answering() const noexcept { return !reading() && state_ <= state::flushing; }

  std::weak_ptr<exchange_writer> as_writer_;
  request_reader reader_;
  outbox outbox_;
  std::unique_ptr<compressed_body> compressing_;
  state state_ = state::idle;

  std::shared_ptr<http_exchange> exchange_;
  io_clock::time_point began_at_;
  framing framing_;
  std::size_t body_bytes_ = 0;
  bool keep_alive_ = false;
  bool rejected_ = false;
  /// The answer's first byte has gone ahead of it; see `on_end_of_input`.
  bool probed_ = false;

  /// Received but not yet parsed, from `backlog_used_` on.
  std::string backlog_;
  std::size_t backlog_used_ = 0;
  bool input_ended_ = false;

  bool awaits_input_ = false;
  bool awaits_room_ = false;
  bool awaits_room_to_read_ = false;
  bool awaits_reset_ = false;
};

} // namespace troupe
