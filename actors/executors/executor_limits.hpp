/// The limits of one executor: how many of its tasks run at once, and who waits for a slot.
/// Thread: its worker's. Only `executor_totals` is shared.
#pragma once

#include "actors/core/spread_counter.hpp"
#include "actors/workers/coroutine.hpp"
#include "actors/workers/stats.hpp"

#include <functional>
#include <limits>
#include <list>
#include <map>
#include <mutex>
#include <string>
#include <vector>

namespace troupe {

/// The named executors' counts, each summed over all workers.
/// Thread: any.
class executor_totals {
public:
  struct counts {
    spread_counter concurrency;
    spread_counter active;
    spread_counter queued;
    spread_counter finished;
    spread_counter rejected;
  };

  [[nodiscard]] counts& of(const std::string& name);
  [[nodiscard]] std::map<std::string, executor_stats> stats() const;

private:
  mutable std::mutex mutex_;
  std::map<std::string, counts> by_name_;
};

class slots {
public:
  static constexpr std::size_t unlimited = std::numeric_limits<std::size_t>::max();

  struct waiter {
    std::function<void()> granted;
    /// False for a caller that will run its own task.
    bool is_task;
  };
  using ticket = std::list<waiter>::iterator;

  slots() = default;
  slots(const slots&) = delete;
  slots& operator=(const slots&) = delete;
  ~slots() { report_to(nullptr); }

  /// Before the first use.
  void limit(std::size_t concurrency, std::size_t queue_capacity) noexcept;
  void report_to(executor_totals::counts* totals) noexcept;

  [[nodiscard]] bool try_take() noexcept;
  [[nodiscard]] bool has_room_to_queue() const noexcept { return queued_ < queue_capacity_; }

  /// `granted` is called when the task has its slot, and must not run PHP.
  ticket enqueue(std::function<void()> granted);
  void withdraw(ticket place);

  /// It waits in the same queue as the tasks. False if the caller was interrupted, and has no slot.
  [[nodiscard]] bool wait_and_take(coroutine& caller);

  void give_back();
  void count_end() noexcept;
  void count_rejection() noexcept;

  /// Until nothing runs or is queued.
  wait_end wait_until_idle(coroutine& caller, instant deadline);

  [[nodiscard]] std::size_t concurrency() const noexcept { return concurrency_; }
  [[nodiscard]] std::size_t queue_capacity() const noexcept { return queue_capacity_; }
  [[nodiscard]] std::size_t active() const noexcept { return active_; }
  [[nodiscard]] std::size_t queued() const noexcept { return queued_; }

private:
  void change(std::size_t& count, spread_counter executor_totals::counts::*total, int by) noexcept;

  std::size_t concurrency_ = unlimited;
  std::size_t queue_capacity_ = unlimited;
  std::size_t active_ = 0;
  std::size_t queued_ = 0;
  std::list<waiter> queue_;
  std::vector<coroutine*> idle_waiters_;
  executor_totals::counts* totals_ = nullptr;
};

} // namespace troupe
