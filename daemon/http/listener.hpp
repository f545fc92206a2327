/// The listening socket. It accepts clients while there is room for them; the others wait in the
/// kernel's backlog.
/// Thread: `bind` or `adopt` before the loop runs, `release` on any thread, the rest on the loop's.
#pragma once

#include "daemon/http/io_thread.hpp"
#include "daemon/http/socket_file.hpp"

#include <atomic>
#include <cstddef>
#include <functional>
#include <optional>
#include <string>

namespace troupe {

class listener {
public:
  listener(io_thread& home, std::function<void(accepted_client)> on_client);

  /// Returns why not, without naming the address.
  [[nodiscard]] std::optional<std::string> bind(const std::string& address);
  /// In place of `bind`: takes a TCP or Unix socket that is listening already.
  void adopt(descriptor listening);
  [[nodiscard]] const std::string& address() const noexcept { return address_; }

  /// Accepts the clients that are waiting, and from then on those that come.
  void accept();

  /// One of the accepted clients has gone.
  void release();

  void close();

private:
  std::optional<std::string> bind_unix(const std::string& path);
  void stall();
  void resume();

  io_thread& home_;
  std::function<void(accepted_client)> on_client_;
  io_socket socket_;
  io_timer retry_;
  socket_file file_;
  std::string address_;
  std::atomic<std::size_t> clients_ = 0;
  bool stalled_ = false;
};

} // namespace troupe
