/// What trusted proxies say of a request's client, scheme and host.
/// Thread: any. These functions use nothing but their arguments.
#pragma once

#include "actors/workers/exchange.hpp"
#include "config/network.hpp"

namespace troupe {

/// If the peer is `trusted`, corrects `request` by its `Forwarded` header, or else by its
/// `X-Forwarded-*` headers. What is malformed changes nothing.
void apply_forwarding(http_request& request, const network_set& trusted);

} // namespace troupe
