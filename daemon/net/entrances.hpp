/// The listening sockets. It accepts clients while there is room for them; the others wait in the
/// kernel's backlog.
/// Thread: `add` before the loop runs, `release` on any thread, the rest on the loop's.
#pragma once

#include "actors/core/thread_counter.hpp"
#include "daemon/net/client.hpp"

#include <atomic>
#include <cstddef>
#include <functional>
#include <list>
#include <string>

namespace troupe {

class entrances {
public:
  entrances(const io_executor& home, std::size_t max_clients,
            std::function<void(accepted_client)> on_client);

  /// Takes a TCP or Unix socket that is listening already, and returns its address. `tls` is null
  /// for plain HTTP.
  std::string add(descriptor listening, SSL_CTX* tls);

  /// Accepts the clients that are waiting, and from then on those that come.
  void accept();

  /// One of the accepted clients has gone.
  void release();

  void close();

  /// How often accepting has paused, for want of room or of descriptors, and whether it is paused
  /// now. Any thread may ask.
  [[nodiscard]] std::uint64_t stalls() const noexcept { return stalls_.get(); }
  [[nodiscard]] bool is_stalled() const noexcept { return stalled_; }

private:
  struct entrance {
    io_socket socket;
    SSL_CTX* tls;
    bool is_paused = false;
  };

  void accept_from(entrance& one);
  void stall(entrance& one);
  void resume();

  io_executor home_;
  std::size_t max_clients_;
  std::function<void(accepted_client)> on_client_;
  std::list<entrance> entrances_;
  io_timer retry_;
  std::atomic<std::size_t> clients_ = 0;
  std::atomic<bool> stalled_ = false;
  thread_counter stalls_;
};

} // namespace troupe
