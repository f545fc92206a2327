/// Writes the head of a response. A script chooses the status and the headers, but never the
/// framing: whatever it sets, the client can tell where this response ends and the next begins.
/// Thread: any.
#pragma once

#include "actors/requests/exchange.hpp"

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

namespace troupe {

/// How the body must follow the head.
struct framing {
  /// As sent: 500 where the script's status cannot end a request.
  int status = 0;
  bool has_body = false;
  bool chunked = false;
  bool keep_alive = false;
};

/// Replaces the contents of `out`. A stream has no `body_size`.
framing format_head(std::string& out, const http_request& request, const response_head& head,
                    std::optional<std::size_t> body_size, bool keep_alive);

} // namespace troupe
