/// The response that a script is making. It is held until the end, unless it is a stream: then each
/// flush sends a chunk, and waits while the client is too far behind.
/// Thread: the PHP thread that serves it.
/// Lifetime: its end answers the client, if nothing has yet.
#pragma once

#include "actors/core/answer.hpp"
#include "actors/requests/exchange.hpp"
#include "actors/workers/coroutine.hpp"
#include "php_bridge/request/held_socket.hpp"

#include <cstdint>
#include <list>
#include <optional>
#include <string_view>

namespace troupe::php {

class response {
public:
  response(exchange& client, const worker& home);
  response(const response&) = delete;
  response& operator=(const response&) = delete;
  ~response() { finish(); }

  /// Takes the status and headers from the SAPI's record.
  void commit_head();

  /// Sends the headers so far in a 1xx. They stay set for the answer.
  void send_hints(int status);

  // These two run inside `native`. They may wait, and end the request if its client has gone.
  void write(std::string_view output);
  void flush();

  /// From now on, `flush` sends.
  void start_stream() noexcept { asked_to_stream_ = true; }
  [[nodiscard]] bool is_streaming() const noexcept;

  /// Whether a stream's headers have gone out, and its end has not.
  [[nodiscard]] bool is_open() const noexcept { return now_ == phase::open; }
  [[nodiscard]] bool is_finished() const noexcept { return now_ == phase::finished; }

  /// Whether the client left before the response was complete.
  [[nodiscard]] bool lost_its_client() const noexcept {
    return is_finished() ? finished_unread_ : client_.client_gone.load();
  }

  /// For a fatal error, or the interruption behind one. It sets the status, unless the headers have
  /// been sent; an open stream will be cut off.
  void fail(interruption cause);

  /// Sends what is left. Later output is dropped.
  void finish();

  void refuse(refusal reason);

  // Each of these three ends it, and runs inside `native`.

  /// In place of all that the script has made.
  void replace(response_head head);
  /// Null if the client has gone.
  [[nodiscard]] std::shared_ptr<web_socket> open_socket(socket_options options);
  /// For an open stream.
  void follow_topics(std::vector<std::string> names);

  /// Does nothing unless it has become a WebSocket.
  void close_socket(std::uint16_t code) const {
    if (socket_)
      socket_->close(code);
  }

private:
  enum class phase : std::uint8_t { held, open, finished };

  void send_chunk();
  void wait_for_room();
  void notice_lost_client(bool ends_request) const;

  exchange& client_;
  const worker& home_;
  phase now_ = phase::held;
  bool asked_to_stream_ = false;
  bool finished_unread_ = false;
  bool cut_short_ = false;
  /// Stays 500 if PHP never gets as far as its headers.
  response_head head_{.status = 500, .reason = {}, .headers = {}};
  std::size_t hints_sent_ = 0;
  spool body_;
  std::optional<held_socket> socket_;
  std::list<answer<bool>> unread_chunks_;
};

} // namespace troupe::php
