#include "daemon/http/http_counters.hpp"

#include <algorithm>

namespace troupe {

namespace {

void add(std::uint64_t& total, const thread_counter& share) noexcept {
  total += share.get();
}

template <std::size_t Size>
void add(std::array<std::uint64_t, Size>& totals,
         const std::array<thread_counter, Size>& shares) noexcept {
  for (std::size_t i = 0; i < Size; ++i)
    add(totals[i], shares[i]);
}

} // namespace

void http_counters::count_request(std::string_view method, std::size_t body_bytes) noexcept {
  const auto* label = std::find(http_method_labels.begin(), http_method_labels.end() - 1, method);
  requests.add();
  requests_by_method[static_cast<std::size_t>(label - http_method_labels.begin())].add();
  request_bytes.add(body_bytes);
  pending_requests.add();
}

void http_counters::count_response(int status, std::chrono::steady_clock::duration took) noexcept {
  const auto micros = static_cast<std::uint64_t>(took / std::chrono::microseconds{1});
  const auto* bound = std::ranges::lower_bound(http_duration_bounds_us, micros);
  responses_by_status[static_cast<std::size_t>(status / 100 - 1)].add();
  duration_buckets[static_cast<std::size_t>(bound - http_duration_bounds_us.begin())].add();
  duration_sum_us.add(micros);
  pending_requests.subtract();
}

void http_counters::add_to(http_stats& total) const noexcept {
  add(total.requests, requests);
  add(total.requests_by_method, requests_by_method);
  add(total.responses_by_status, responses_by_status);
  add(total.request_bytes, request_bytes);
  add(total.response_bytes, response_bytes);
  add(total.client_aborts, client_aborts);
  add(total.refused, refused);
  add(total.accept_stalls, accept_stalls);
  add(total.duration_buckets, duration_buckets);
  add(total.duration_sum_us, duration_sum_us);
  add(total.active_connections, active_connections);
  add(total.pending_requests, pending_requests);
  add(total.accept_stalled, accept_stalled);
}

} // namespace troupe
