/// One I/O thread's share of the HTTP statistics.
/// Thread: only its own thread writes it, so counting takes no lock; any thread may read it.
#pragma once

#include "daemon/http/stats.hpp"

#include <atomic>
#include <chrono>
#include <cstdint>
#include <string_view>

namespace troupe {

class tally_counter {
public:
  void add(std::uint64_t amount = 1) noexcept { set(get() + amount); }
  void subtract() noexcept { set(get() - 1); }
  void set(std::uint64_t value) noexcept { value_.store(value, std::memory_order_relaxed); }
  [[nodiscard]] std::uint64_t get() const noexcept {
    return value_.load(std::memory_order_relaxed);
  }

private:
  std::atomic<std::uint64_t> value_ = 0;
};

struct tally : basic_http_stats<tally_counter> {
  void count_request(std::string_view method, std::size_t body_bytes) noexcept;
  void count_response(int status, std::chrono::steady_clock::duration took) noexcept;
  void add_to(http_stats& total) const noexcept;
};

} // namespace troupe
