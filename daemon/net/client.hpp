/// A client that has been accepted, and the Asio types that its connection is made of.
#pragma once

#include "actors/core/descriptor.hpp"
#include "daemon/net/tls_context.hpp"

#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/basic_stream_descriptor.hpp>
#include <boost/asio/steady_timer.hpp>

#include <chrono>
#include <memory>
#include <string>

namespace troupe {

// Naming the executor's type spares every operation the cost of a polymorphic one.
using io_executor = boost::asio::io_context::executor_type;
using io_socket = boost::asio::posix::basic_stream_descriptor<io_executor>;
using io_clock = std::chrono::steady_clock;
using io_timer =
    boost::asio::basic_waitable_timer<io_clock, boost::asio::wait_traits<io_clock>, io_executor>;

struct accepted_client {
  descriptor socket;
  std::string local_address;
  std::string remote_address;
  std::uint16_t remote_port = 0;
  /// Null for plain HTTP.
  tls_context tls{};
  /// Held until its first request has reached the handler, or it has gone.
  std::shared_ptr<void> until_first_request{};
};

} // namespace troupe
