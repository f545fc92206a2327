#include "daemon/sites/access_log.hpp"

#include "actors/core/log_fields.hpp"
#include "actors/tracing/tracer.hpp"
#include "daemon/syntax/header_text.hpp"
#include "daemon/system/logs.hpp"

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

void log_access(const http_settings& config, const http_request& request,
                const request_outcome& outcome) {
  using namespace std::string_view_literals;
  if (config.access_log != "all"sv && (outcome.status < 400 || config.access_log != "error"sv))
    return;
  static const auto log = [] {
    auto made = spdlog::default_logger()->clone("access");
    made->set_level(spdlog::level::info);
    return made;
  }();
  const std::int64_t micros = outcome.took / std::chrono::microseconds{1};
  const auto referer = header_value(request, "Referer");
  const auto agent = header_value(request, "User-Agent");
  const auto trace = request.trace ? tracing::in_hex(request.trace->context().trace) : "";
  if (log_is_json()) {
    const auto span = request.trace ? tracing::in_hex(request.trace->context().span) : "";
    std::vector<log_field> known{{"client", request.remote_address},
                                 {"method", request.method},
                                 {"uri", request.uri},
                                 {"status", outcome.status},
                                 {"bytes", static_cast<std::int64_t>(outcome.body_bytes)},
                                 {"duration_us", micros},
                                 {"request_id", request.id},
                                 {"host", request.host},
                                 {"referer", referer},
                                 {"agent", agent}};
    if (request.trace)
      known.insert(known.end(), {{"trace_id", trace}, {"span_id", span}});
    const log_fields fields{std::move(known)};
    return log->info("access");
  }
  log->info(R"(access client={} method="{}" uri="{}" status={} bytes={} duration_us={} id={} )"
            R"(host="{}" referer="{}" agent="{}"{}{})",
            request.remote_address, escaped(request.method), escaped(request.uri), outcome.status,
            outcome.body_bytes, micros, request.id, escaped(request.host), escaped(referer),
            escaped(agent), trace.empty() ? "" : " trace_id=", trace);
}

} // namespace troupe
