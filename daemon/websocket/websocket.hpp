/// A WebSocket's connection, on Beast. What its messages mean is up to a `socket_user`.
/// Thread: its I/O thread.
#pragma once

#include "actors/sockets/web_socket.hpp"
#include "config/settings.hpp"
#include "daemon/http/handler.hpp"
#include "daemon/websocket/subscriber.hpp"

#include <memory>
#include <string_view>

namespace troupe {

class websocket : public subscriber {
public:
  using subscriber::subscriber;

  /// It never waits. A client that is too far behind is disconnected instead.
  virtual void send(std::string_view data, bool is_binary) = 0;
  virtual void close_with(const web_socket::closing& why) = 0;
  virtual void resume_reading() = 0;

  [[nodiscard]] virtual std::size_t unsent_bytes() const noexcept = 0;

protected:
  ~websocket() = default;
};

/// Its socket keeps it, and may be used from `on_open` until `on_close`.
class socket_user {
public:
  virtual void on_open(websocket& opened) = 0;

  /// False means that no more is read until `resume_reading`.
  [[nodiscard]] virtual bool on_message(web_socket::message received) = 0;

  /// False means that it is not for the client.
  [[nodiscard]] virtual bool on_topic(const topic_message& /*published*/) { return true; }

  /// `unsent_bytes` may have changed.
  virtual void on_progress() {}
  virtual void on_close(const web_socket::closing& why) = 0;

protected:
  ~socket_user() = default;
};

struct socket_terms {
  const settings& site;
  topics& hub;
  socket_options options;
  /// As a subscriber.
  std::uint64_t id = 0;
  /// What a reload closes it with, and a stop.
  std::uint16_t reload_code = close_code::restart;
  std::uint16_t stop_code = close_code::going_away;
};

/// For a request that `refuse_handshake` has passed. If the client leaves first, `user` is dropped
/// unused.
void upgrade_to_websocket(http_exchange& call, socket_terms terms,
                          std::shared_ptr<socket_user> user);

} // namespace troupe
