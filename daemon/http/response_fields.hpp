/// The fields of a response, for every protocol. A script chooses the status and the headers, but
/// never the framing: whatever it sets, the client can tell where this response ends.
/// Thread: any.
#pragma once

#include "actors/requests/exchange.hpp"

#include <cstddef>
#include <functional>
#include <optional>
#include <string_view>

namespace troupe {

using field_sink = std::function<void(std::string_view name, std::string_view value)>;

struct response_shape {
  bool has_body = false;
  /// Whether there is a `Content-Length`.
  bool has_length = false;
  bool wants_close = false;
};

/// 500 where the script's cannot end a request.
[[nodiscard]] int final_status(const response_head& head) noexcept;

[[nodiscard]] bool is_field_text(std::string_view text);

/// The well-formed ones, with `Date`, `X-Request-ID` and any `Content-Length`. A stream may have no
/// `body_size`.
response_shape list_fields(const http_request& request, const response_head& head,
                           std::optional<std::size_t> body_size, const field_sink& emit);

/// Those of a 1xx, which describe no body.
void list_interim_fields(const response_head& head, const field_sink& emit);

} // namespace troupe
