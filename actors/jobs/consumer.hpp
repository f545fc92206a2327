/// The actor between one queue's store and its threads. It claims a job whenever a thread is free,
/// renews the leases of those that run, and passes their verdicts on. It has one call to the store
/// under way at a time, and what comes meanwhile shares the next. While jobs are short, it
/// claims a few ahead, so that no thread waits for the store.
/// Thread: any.
/// Lifetime: outlives its store's calls and its pool's timers.
#pragma once

#include "actors/core/actor.hpp"
#include "actors/jobs/attempt.hpp"
#include "actors/jobs/job_store.hpp"
#include "actors/workers/stats.hpp"
#include "actors/workers/worker_pool.hpp"

#include <atomic>
#include <mutex>
#include <variant>

namespace troupe::jobs {

class consumer {
public:
  /// Whether it claims jobs for its threads.
  struct consume {
    bool is_on = false;
  };

  /// The queue may have something new.
  struct wake {};

  /// Claims one job for the caller, or answers null.
  struct take {
    reply<std::shared_ptr<attempt>> respond{};
  };

  struct settle {
    verdict given{};
    reply<bool> accepted{};
    bool frees_thread = false;
  };

  struct played {
    round_result result{};
    std::string failure{};
  };

  /// From its own timers.
  struct alarm {
    enum class kind : std::uint8_t { change, resume, renewal, retry, recount, overstay };
    kind what;
    instant when{};
  };

  using message = std::variant<consume, wake, take, settle, played, alarm>;

  consumer(const queue_settings& queue, milliseconds lease_time, job_store& store,
           worker_pool& threads);
  ~consumer();

  void tell(message&& what) const;

  [[nodiscard]] const queue_settings& queue() const noexcept { return queue_; }
  [[nodiscard]] worker_pool& threads() const noexcept { return threads_; }

  /// Whether it has no job and no verdict, and asks for none.
  [[nodiscard]] bool is_idle() const noexcept { return is_idle_; }

  /// As of the last change that it has seen, or the last call of this.
  [[nodiscard]] queue_stats stats() const;

  void count_push() noexcept { ++pushed_; }
  void count_verdict(verdict::kind what) noexcept;

private:
  class state;

  void recount() const;

  const queue_settings& queue_;
  job_store& store_;
  worker_pool& threads_;
  std::atomic<bool> is_idle_ = true;
  std::atomic<std::uint64_t> pushed_ = 0;
  std::atomic<std::uint64_t> done_ = 0;
  std::atomic<std::uint64_t> failed_ = 0;
  std::atomic<std::uint64_t> buried_ = 0;

  mutable std::atomic<bool> is_counting_ = false;
  mutable std::mutex mutex_;
  mutable queue_counts counts_;
  mutable bool is_store_up_ = true;

  actor<state, message> actor_;
};

} // namespace troupe::jobs
