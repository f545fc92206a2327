/// The parts of a request as PHP arrays, for `OxPHP\Http\Request`.
/// Thread: the PHP thread that serves it, inside `native`.
#pragma once

#include "php_bridge/engine/boundary.hpp"
#include "php_bridge/request/request.hpp"

namespace troupe::php {

[[nodiscard]] owned query_of(const http_request& http);
[[nodiscard]] owned headers_of(const http_request& http);
[[nodiscard]] owned cookies_of(const http_request& http);
[[nodiscard]] owned body_of(const http_request& http);

/// Null unless the body is JSON or a form.
[[nodiscard]] owned payload_of(request& running);

/// In the shape of `$_FILES`, whatever the method.
[[nodiscard]] owned uploads_of(request& running);

} // namespace troupe::php
