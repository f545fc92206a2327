/// Answers a request with a file from disk. The kernel sends a large one, so its size costs no
/// memory.
/// Thread: any I/O thread.
#pragma once

#include "daemon/files/open_file.hpp"
#include "daemon/http/handler.hpp"

#include <string>
#include <string_view>

namespace troupe {

struct file_options {
  /// A whole header line, or empty.
  std::string_view cache_control{};
  bool precompressed = false;
  /// Whether the request's conditions and range count.
  bool is_conditional = true;
  /// By the router.
  file_version seen{};
};

/// `name` gives the type.
[[nodiscard]] exchange_event answer_with_file(const http_request& request,
                                              const std::string& filename, std::string_view name,
                                              const file_options& options);

} // namespace troupe
