/// What trusted proxies say of a request's client, scheme and host.
/// Thread: any. These functions use nothing but their arguments.
#pragma once

#include "actors/requests/exchange.hpp"
#include "config/network.hpp"

#include <span>

namespace troupe {

/// If the peer is `trusted`, corrects `request` by its `Forwarded` header, or else by its
/// `X-Forwarded-*` headers. Only those that `believed` names, in lower case, count: a proxy passes
/// the others on as the client wrote them. What is malformed changes nothing.
void apply_forwarding(http_request& request, const network_set& trusted,
                      std::span<const std::string> believed);

} // namespace troupe
