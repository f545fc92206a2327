/// A client that has upgraded, joined to its upstream: bytes pass both ways, unread, until either
/// side ends.
#pragma once

#include "daemon/http/protocol.hpp"
#include "daemon/net/client.hpp"

#include <boost/asio/generic/stream_protocol.hpp>

#include <memory>
#include <string>

namespace troupe {

using upstream_socket =
    boost::asio::basic_stream_socket<boost::asio::generic::stream_protocol, io_executor>;

/// `unread` has come from the upstream already.
[[nodiscard]] protocol tunnel_to(std::shared_ptr<upstream_socket> other, std::string unread);

} // namespace troupe
