#include "daemon/http/access_log.hpp"

#include "daemon/http/header_text.hpp"

#include <spdlog/spdlog.h>

namespace troupe {
namespace {

/// Printable ASCII with no quote, so that a client cannot end a field or a line.
std::string escaped(std::string_view text) {
  std::string result;
  for (const unsigned char byte : text) {
    if (byte < ' ' || byte > '~' || byte == '"' || byte == '\\')
      result += fmt::format("\\x{:02x}", byte);
    else
      result += static_cast<char>(byte);
  }
  return result;
}

} // namespace

void log_access(const http_request& request, const request_outcome& outcome) {
  static const auto log = [] {
    auto made = spdlog::default_logger()->clone("access");
    made->set_level(spdlog::level::info);
    return made;
  }();
  log->info(R"(access client={} method="{}" uri="{}" status={} bytes={} duration_us={} id={} )"
            R"(host="{}" referer="{}" agent="{}")",
            request.remote_address, escaped(request.method), escaped(request.uri), outcome.status,
            outcome.body_bytes, outcome.took / std::chrono::microseconds{1}, request.id,
            escaped(request.host), escaped(header_value(request, "Referer")),
            escaped(header_value(request, "User-Agent")));
}

} // namespace troupe
