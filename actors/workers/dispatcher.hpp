/// The actor between those who submit jobs and a pool's workers. A worker offers itself when it
/// can start a job now, so nothing queues behind a busy thread while another is idle. The rest
/// wait here, in order, in one bounded queue.
/// Thread: any.
/// Lifetime: ends after a `flush`, and after `timers` has stopped turning.
#pragma once

#include "actors/actor.hpp"
#include "actors/answer.hpp"
#include "actors/tally_counter.hpp"
#include "actors/workers/job.hpp"

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>

namespace troupe {

class worker;

struct queue_limits {
  std::size_t capacity = 0;
  /// Zero is no limit.
  std::chrono::milliseconds wait{};
  /// Whether `job::waited` is wanted.
  bool is_timed = false;
};

class dispatcher {
public:
  dispatcher(queue_limits limits, std::shared_ptr<loop> timers);
  ~dispatcher();

  /// `verdict` says whether the job was refused on arrival.
  void submit(std::shared_ptr<job> work, reply<std::optional<refusal>> verdict = {}) const;

  /// Puts a job that a worker could not run at the head of the queue, full or not.
  /// While new jobs are refused, so is this one.
  void give_back(std::shared_ptr<job> work) const;

  /// Refuses the job as `withdrawn` if it is still queued.
  void withdraw(std::shared_ptr<job> work) const;

  void offer(std::shared_ptr<worker> vacant) const;

  /// Refuses every job from now on, or with no `reason` takes them again.
  void refuse_new(std::optional<refusal> reason) const;

  void refuse_queued(refusal reason) const;

  /// Waits until all that was sent before has been handled, which another thread may be doing.
  /// Not for a handler.
  void flush() const;

  [[nodiscard]] std::size_t depth() const noexcept { return depth_; }

  /// Jobs that were queued, and then refused or withdrawn.
  [[nodiscard]] std::uint64_t wasted_waits() const noexcept { return wasted_waits_.get(); }

private:
  class state;

  std::atomic<std::size_t> depth_ = 0;
  tally_counter wasted_waits_;
  actor<state> actor_;
};

} // namespace troupe
