/// Joins a WebSocket to the PHP code that has accepted it.
/// Thread: the exchange's I/O thread.
#pragma once

#include "daemon/websocket/websocket.hpp"

namespace troupe {

void open_socket_for_php(http_exchange& call, const settings& site, topics& hub,
                         socket_options options, reply<std::shared_ptr<web_socket>> opened);

} // namespace troupe
