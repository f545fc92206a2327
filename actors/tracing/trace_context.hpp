/// A place in a trace, as W3C Trace Context passes it between services.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

namespace troupe::tracing {

using trace_id = std::array<std::uint8_t, 16>;
using span_id = std::array<std::uint8_t, 8>;

struct trace_context {
  trace_id trace{};
  /// All zeros where there is no trace.
  span_id span{};
  bool is_sampled = false;
  /// `tracestate`, or null.
  std::shared_ptr<const std::string> state{};

  explicit operator bool() const noexcept { return span != span_id{}; }

  /// None if the header is malformed, in which case the state does not count either.
  [[nodiscard]] static trace_context parse(std::string_view traceparent,
                                           std::string_view tracestate = {});

  /// Empty for none.
  [[nodiscard]] std::string traceparent() const;
};

/// Empty for all zeros.
[[nodiscard]] std::string in_hex(const trace_id& id);
[[nodiscard]] std::string in_hex(const span_id& id);

} // namespace troupe::tracing
