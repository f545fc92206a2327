/// An open response that goes on without PHP, with a server-sent event for each message of its
/// topics.
/// Thread: the exchange's I/O thread.
#pragma once

#include "actors/sockets/topics.hpp"
#include "daemon/http/handler.hpp"

namespace troupe {

void stream_topics(const std::shared_ptr<http_exchange>& call, const settings& site, topics& hub,
                   const std::vector<std::string>& names);

} // namespace troupe
