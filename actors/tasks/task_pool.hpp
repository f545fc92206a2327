/// Admits tasks to the async workers, within the limits, and keeps their counts.
/// Thread: any.
#pragma once

#include "actors/core/spread_counter.hpp"
#include "actors/tasks/task.hpp"
#include "actors/workers/stats.hpp"
#include "actors/workers/worker_pool.hpp"

#include <atomic>

namespace troupe {

class task_pool {
public:
  task_pool(const async_settings& config, worker_pool& workers)
      : config_{config}, workers_{workers} {}

  [[nodiscard]] worker_pool& workers() const noexcept { return workers_; }

  /// False, at once, if the queue is full or too many tasks are in flight. Waiting for room could
  /// deadlock a task that fans out.
  [[nodiscard]] bool submit(const std::shared_ptr<task>& work);

  /// Returns how many had settled before.
  std::uint64_t count_settled(task_outcome::kind how) noexcept;
  void count_stranded() noexcept { stranded_.add(); }
  void count_boot_failure() noexcept { boot_failed_.add(); }
  void count_discarded_output(std::size_t bytes) noexcept { output_discarded_.add(bytes); }

  [[nodiscard]] task_stats stats() const noexcept;

private:
  [[nodiscard]] bool admit() noexcept;

  const async_settings& config_;
  worker_pool& workers_;
  /// Those in flight are the difference. Dispatchers and workers each write a cache line of their
  /// own, and a dispatcher reads the other only when `known_settled_` leaves it no room.
  alignas(64) std::atomic<std::uint64_t> admitted_ = 0;
  std::atomic<std::uint64_t> known_settled_ = 0;
  alignas(64) std::atomic<std::uint64_t> settled_ = 0;
  spread_counter dispatched_;
  spread_counter rejected_;
  spread_counter completed_;
  spread_counter failed_;
  spread_counter cancelled_;
  spread_counter stranded_;
  spread_counter boot_failed_;
  spread_counter output_discarded_;
};

} // namespace troupe
