/// Where a protocol plugs into an `http_server`. It turns a client's bytes into exchanges, which it
/// opens in its thread's `inbox` and gives to `io_thread::hand_over`, and their answers into bytes.
/// Thread: the connection's I/O thread.
#pragma once

#include <memory>

namespace troupe {

struct accepted_client;
class io_thread;

/// Its thread keeps it until it calls `io_thread::forget`.
class client_connection {
public:
  virtual void start() = 0;

  /// Whether the handler may yet be given a request of its.
  [[nodiscard]] virtual bool may_bring_request() const noexcept = 0;

  /// The server is draining: it must take no further request.
  virtual void close_if_idle() = 0;
  virtual void close() = 0;

protected:
  ~client_connection() = default;
};

using protocol = std::shared_ptr<client_connection> (*)(io_thread& home, accepted_client client);

} // namespace troupe
