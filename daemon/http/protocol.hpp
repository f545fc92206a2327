/// Where a protocol plugs into an `http_server`. It turns a client's bytes into exchanges, which it
/// opens in its thread's `inbox` and gives to `io_thread::hand_over`, and their answers into bytes.
/// Thread: the connection's I/O thread.
#pragma once

#include <functional>
#include <memory>

namespace troupe {

struct client_link;
class io_thread;

/// Its thread keeps it until it calls `io_thread::forget` or `replace`.
class client_connection {
public:
  virtual void start() = 0;

  /// Whether the handler may yet be given a request of its.
  [[nodiscard]] virtual bool may_bring_request() const noexcept = 0;

  /// Another server accepts now, and the client should go there for its next request.
  virtual void send_elsewhere() {}

  /// The server is draining: it must take no further request.
  virtual void close_if_idle() = 0;
  virtual void close() = 0;

protected:
  ~client_connection() = default;
};

using protocol =
    std::function<std::shared_ptr<client_connection>(io_thread&, std::unique_ptr<client_link>)>;

struct protocols {
  protocol http1;
  /// Empty if it is off.
  protocol http2{};
};

} // namespace troupe
