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

  void count_settled(task_outcome::kind how) noexcept;
  void count_stranded() noexcept { stranded_.add(); }
  void count_boot_failure() noexcept { boot_failed_.add(); }
  void count_discarded_output(std::size_t bytes) noexcept { output_discarded_.add(bytes); }

  [[nodiscard]] task_stats stats() const noexcept;

private:
  const async_settings& config_;
  worker_pool& workers_;
  std::atomic<std::size_t> in_flight_ = 0;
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
