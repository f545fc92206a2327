/// One I/O thread's share of the HTTP statistics.
/// Thread: only its own thread writes it, so counting takes no lock; any thread may read it.
#pragma once

#include "actors/core/thread_counter.hpp"
#include "daemon/http/stats.hpp"

#include <atomic>
#include <chrono>
#include <cstdint>
#include <string_view>

namespace troupe {

struct http_counters : basic_http_stats<thread_counter> {
  void count_request(std::string_view method, std::size_t body_bytes) noexcept;
  void count_response(int status, std::chrono::steady_clock::duration took) noexcept;
  void add_to(http_stats& total) const noexcept;
};

} // namespace troupe
