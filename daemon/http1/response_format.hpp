/// Writes the head of a response, and chooses its framing.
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

/// The same for a 1xx.
void format_interim_head(std::string& out, const response_head& head);

} // namespace troupe
