/// What one worker tells its pool and the metrics about itself.
/// Thread: the worker writes it; any may read.
#pragma once

#include "actors/core/clock.hpp"
#include "actors/core/thread_counter.hpp"
#include "actors/requests/exchange.hpp"
#include "actors/workers/stats.hpp"

#include <algorithm>
#include <array>
#include <mutex>
#include <string>
#include <utility>

namespace troupe {

template <const auto& Bounds>
class duration_histogram {
public:
  void add(deadline_clock::duration span) noexcept {
    const auto micros = static_cast<std::uint64_t>(span / 1us);
    counts_[std::ranges::lower_bound(Bounds, micros) - Bounds.begin()].add();
    sum_us_.add(micros);
  }

  void add_to(duration_stats& total) const {
    total.counts.resize(counts_.size());
    for (std::size_t index = 0; index < counts_.size(); ++index)
      total.counts[index] += counts_[index].get();
    total.sum_us += sum_us_.get();
  }

private:
  std::array<thread_counter, Bounds.size() + 1> counts_;
  thread_counter sum_us_;
};

/// The request that a thread is running, for when that thread cannot be asked.
class running_request {
public:
  /// Shows a request for a scope. With null, it changes nothing.
  class scope {
  public:
    scope(running_request& current, const http_request* shown) noexcept
        : current_{shown ? &current : nullptr}, outer_{shown ? current.show(shown) : nullptr} {}
    scope(const scope&) = delete;
    scope& operator=(const scope&) = delete;
    ~scope() {
      if (current_)
        current_->show(outer_);
    }

  private:
    running_request* current_;
    const http_request* outer_;
  };

  /// Empty if there is none.
  [[nodiscard]] std::string describe() const {
    const std::scoped_lock lock{mutex_};
    return shown_ ? shown_->describe() : "";
  }

private:
  const http_request* show(const http_request* next) noexcept {
    const std::scoped_lock lock{mutex_};
    return std::exchange(shown_, next);
  }

  mutable std::mutex mutex_;
  const http_request* shown_ = nullptr;
};

struct worker_metrics {
  duration_histogram<queue_wait_bounds_us> queue_wait;
  duration_histogram<handling_bounds_us> handling;
  thread_counter timed_out;
  thread_counter cut_by_shutdown;
  /// Requests whose client had left when they ended.
  thread_counter abandoned;
  thread_counter long_running;
  thread_counter slow;
  /// The bytes of its PHP heap after its last request.
  thread_counter memory;

  running_request running;
  /// When its oldest request began, as far as it has said.
  std::atomic<instant> oldest_request{};
  /// When the probe was sent that it has not read, or has not come back to its loop after.
  std::atomic<instant> unread_probe{never};
  std::atomic<instant> unserved_probe{never};
  std::atomic<deadline_clock::duration> last_lag{};
  /// The time limits of the coroutine that is running: by the clock, and by the thread's processor
  /// clock.
  std::atomic<instant> deadline{never};
  std::atomic<std::chrono::nanoseconds> processor_limit{std::chrono::nanoseconds::max()};

  void add_to(request_stats& total) const {
    queue_wait.add_to(total.queue_wait);
    handling.add_to(total.handling);
    total.timed_out += timed_out.get();
    total.cut_by_shutdown += cut_by_shutdown.get();
    total.abandoned += abandoned.get();
    total.slow += slow.get();
  }
};

} // namespace troupe
