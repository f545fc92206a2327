/// A client that has been accepted, and the Asio types that its connection is made of.
#pragma once

#include "actors/core/descriptor.hpp"
#include "daemon/net/transport.hpp"
#include "daemon/net/watched_socket.hpp"

#include <boost/asio/steady_timer.hpp>

#include <chrono>
#include <memory>
#include <string>

namespace troupe {

using io_clock = std::chrono::steady_clock;
using io_timer =
    boost::asio::basic_waitable_timer<io_clock, boost::asio::wait_traits<io_clock>, io_executor>;

struct accepted_client {
  descriptor socket;
  std::string local_address;
  std::string remote_address;
  std::uint16_t remote_port = 0;
  /// Null for plain HTTP.
  SSL_CTX* tls = nullptr;
  /// Held until its first request has reached the handler, or it has gone.
  std::shared_ptr<void> until_first_request{};
};

/// A client's socket, on its I/O thread. It passes from one protocol to the next.
struct client_link {
  client_link(socket_set& home, accepted_client accepted)
      : client{std::move(accepted)}, socket{home, std::move(client.socket)}, wire{socket.get()} {}

  accepted_client client;
  /// It takes the descriptor over from `client`.
  watched_socket socket;
  transport wire;
  /// Read from the socket, and left for the next protocol.
  std::string unread;
};

} // namespace troupe
