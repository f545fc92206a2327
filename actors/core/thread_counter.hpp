/// A count that one thread writes and any may read. With one writer it needs no locked instruction,
/// and threads that count never contend.
#pragma once

#include <atomic>
#include <cstdint>

namespace troupe {

class thread_counter {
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

} // namespace troupe
