/// Answers a request with a file from disk. The file is opened anew each time, so an edit shows
/// at once, and the kernel sends it, so its size costs no memory.
/// Thread: any I/O thread.
#pragma once

#include "daemon/http/handler.hpp"
#include "daemon/sites/router.hpp"

#include <string_view>

namespace troupe {

/// Honours conditions and a range. `cache_control` is a whole header line, or empty.
void send_static_file(http_exchange& call, const route& found, const std::string& cache_control);

/// By the extension, in any letter case.
[[nodiscard]] std::string_view content_type_of(std::string_view path);

} // namespace troupe
