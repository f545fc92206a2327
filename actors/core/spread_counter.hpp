/// A count that any thread may change. Each thread writes a cache line of its own, so counting does
/// not make them contend, and a reader adds the lines up. With one writer, use `thread_counter`.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>

namespace troupe {

class spread_counter {
public:
  /// Sums wrap, so a thread may take back what it added by adding the negative.
  void add(std::uint64_t amount = 1) noexcept {
    shares_[own_share()].value.fetch_add(amount, std::memory_order_relaxed);
  }

  [[nodiscard]] std::uint64_t get() const noexcept {
    std::uint64_t sum = 0;
    for (const auto& each : shares_)
      sum += each.value.load(std::memory_order_relaxed);
    return sum;
  }

private:
  /// More threads than this double up, which costs time but loses no count.
  static constexpr std::size_t share_count = 64;

  struct alignas(64) share {
    std::atomic<std::uint64_t> value = 0;
  };

  static std::size_t own_share() noexcept {
    static std::atomic<std::size_t> threads = 0;
    thread_local const std::size_t index = threads++ % share_count;
    return index;
  }

  std::array<share, share_count> shares_;
};

} // namespace troupe
