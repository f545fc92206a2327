/// What an `http_server` reports to `/metrics` and `/health`: plain numbers, as of one moment.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace troupe {

inline constexpr auto http_method_labels = std::to_array<std::string_view>(
    {"GET", "POST", "PUT", "DELETE", "PATCH", "HEAD", "OPTIONS", "OTHER"});

inline constexpr auto http_status_labels =
    std::to_array<std::string_view>({"1xx", "2xx", "3xx", "4xx", "5xx"});

/// In the order of `refusal`. A withdrawn request is counted in `client_aborts` instead.
inline constexpr auto http_refusal_labels = std::to_array<std::string_view>(
    {"queue_full", "wait_timeout", "shutting_down", "pool_unavailable"});

inline constexpr auto http_duration_bounds_us = std::to_array<std::uint64_t>(
    {100, 500, 1'000, 2'500, 5'000, 10'000, 25'000, 50'000, 100'000, 250'000, 500'000, 1'000'000});

/// `Number` is a plain integer in a snapshot, and a counter in the I/O thread that writes it.
template <class Number>
struct basic_http_stats {
  Number requests{};
  std::array<Number, http_method_labels.size()> requests_by_method{};
  /// A request whose client left before its answer counts as 499.
  std::array<Number, http_status_labels.size()> responses_by_status{};
  /// Bodies only.
  Number request_bytes{};
  Number response_bytes{};
  Number client_aborts{};
  std::array<Number, http_refusal_labels.size()> refused{};
  /// Times that accepting paused, for want of a connection slot or a descriptor.
  Number accept_stalls{};

  /// From a request's first byte to its answer's last. Not cumulative; the last has no bound.
  std::array<Number, http_duration_bounds_us.size() + 1> duration_buckets{};
  Number duration_sum_us{};

  // Gauges.
  Number active_connections{};
  /// Requests that the handler has taken, and whose answers are not yet written.
  Number pending_requests{};
  /// 1 while accepting is paused.
  Number accept_stalled{};
};

using http_stats = basic_http_stats<std::uint64_t>;

struct site_stats {
  std::array<std::uint64_t, http_status_labels.size()> responses_by_status{};
  std::uint64_t rate_limited = 0;
  std::uint64_t denied = 0;
};

} // namespace troupe
