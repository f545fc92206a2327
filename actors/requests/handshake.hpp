/// Whether a request may become a WebSocket.
/// Thread: any.
#pragma once

#include "actors/requests/exchange.hpp"

#include <optional>
#include <span>

namespace troupe {

[[nodiscard]] bool asks_for_websocket(const http_request& request);

/// The answer that it has earned instead, if it is malformed, or comes from a page whose origin is
/// neither the site's own nor one of `origins`. A client that is no browser names none.
[[nodiscard]] std::optional<response_head> refuse_handshake(const http_request& request,
                                                            std::span<const std::string> origins);

/// The first of `offered` that the client has asked for, or empty.
[[nodiscard]] std::string choose_subprotocol(const http_request& request,
                                             std::span<const std::string> offered);

} // namespace troupe
