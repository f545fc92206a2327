/// One client's HTTP/1.1 connection: reads a whole request, hands it to the handler, writes the
/// answer, and goes on to the next. Pipelined requests wait their turn unparsed.
///
/// Asio only says when the socket is ready; the reads and writes are our own. That way all the
/// connections of a thread share one read buffer, and an answer leaves without a trip round the
/// loop.
///
/// Thread: its I/O thread.
/// Lifetime: held by that thread until it closes, and by the waits that it has begun.
#pragma once

#include "daemon/compression/compressed_body.hpp"
#include "daemon/http/inbox.hpp"
#include "daemon/http/io_thread.hpp"
#include "daemon/http1/request_reader.hpp"
#include "daemon/http1/response_format.hpp"
#include "daemon/net/outbox.hpp"

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace troupe {

class connection final : public client_connection,
                         public exchange_writer,
                         public std::enable_shared_from_this<connection> {
public:
  connection(io_thread& home, accepted_client client);

  void start() override;
  void take(exchange_event&& message) override;
  [[nodiscard]] bool may_bring_request() const noexcept override {
    return reading() || (state_ == state::flushing && framing_.keep_alive && !home_.draining());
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
    /// Closing on unread input would reset the connection, and could cost the client the answer.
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
  void answer_refusal(refusal reason);
  std::string_view begin_answer(const response_head& head, std::optional<std::size_t> body_size);
  void send_whole(const response_head& head, payload&& body);
  void send_compressed(response_head& head, payload&& body, std::string_view coding);
  void send_compressed_slice();
  void send_chunk(payload&& chunk);
  void cut_stream();
  void send(std::string_view before, payload&& body = {}, std::string_view after = {});
  void resume_output();
  void on_written(outbox::outcome result);
  void end_request();

  // connection.cpp
  void wait(io_socket::wait_type event, bool& waiting, void (connection::*then)());
  void expire_after(io_clock::duration patience);
  void arm_timer();
  void on_deadline();
  void linger();
  void record_outcome(int status);

  [[nodiscard]] bool reading() const noexcept { return state_ <= state::reading_body; }
  [[nodiscard]] bool answering() const noexcept { return !reading() && state_ <= state::flushing; }

  io_thread& home_;
  accepted_client client_;
  io_socket socket_;
  request_reader reader_;
  transport transport_;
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

  /// The timer may fire before the deadline, and is then set again. So moving the deadline
  /// later, as every request does, is only a store.
  io_timer timer_;
  io_clock::time_point deadline_ = never;
  io_clock::time_point fires_at_ = never;
};

} // namespace troupe
