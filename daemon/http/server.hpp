/// An HTTP server: its listening sockets, and the I/O threads that serve its connections.
/// Its life is `listen_on`, `start`, `drain`, `finish`, in that order; it may be destroyed at any
/// step.
/// Thread: `stats` and `has_responded` on any; the rest on the one that made it.
/// Lifetime: the handlers outlive it. An exchange may too: its answer is then dropped.
/// The process must ignore SIGPIPE.
#pragma once

#include "actors/core/descriptor.hpp"
#include "config/settings.hpp"
#include "daemon/http/handler.hpp"
#include "daemon/http/protocol.hpp"
#include "daemon/http/stats.hpp"
#include "daemon/net/tls_server.hpp"

#include <chrono>
#include <memory>
#include <string>
#include <vector>

namespace troupe {

class http_server {
public:
  /// Copies `config`, for the settings that hold until a request has a handler.
  http_server(const http_settings& config, const protocols& spoken, const handler_choice& choose);
  http_server(const http_server&) = delete;
  http_server& operator=(const http_server&) = delete;
  ~http_server();

  /// Takes a socket that is listening. Clients wait in the kernel's backlog until `start`. `tls` is
  /// null for plain HTTP.
  void listen_on(descriptor listening, const tls_server* tls);

  /// Such as `https://127.0.0.1:8443`, with the real port where 0 was asked for.
  [[nodiscard]] const std::vector<std::string>& urls() const;

  /// Starts the I/O threads, which inherit the caller's signal mask.
  void start();

  /// For when another server accepts in its place. From now on, each answer closes its connection.
  void stop_accepting();

  /// After that: whether a connection is idle, or has sent only part of a request.
  [[nodiscard]] bool may_get_requests() const;

  /// Closes the listeners and the idle connections, and returns. Requests under way go on, and
  /// their connections close after the answer. Clients that have only just connected first get a
  /// moment for their request to reach the handler.
  void drain();

  /// Waits up to `grace` for the last connections to end, cuts off the rest, and joins the threads.
  void finish(std::chrono::milliseconds grace);

  /// Never waits for an I/O thread.
  [[nodiscard]] http_stats stats() const;

  /// Whether every I/O thread has run its loop since this was last true. Never waits.
  [[nodiscard]] bool has_responded();

private:
  struct parts;
  std::unique_ptr<parts> parts_;
};

} // namespace troupe
