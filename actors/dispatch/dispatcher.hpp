/// The actor between those who submit jobs and a pool's workers. A worker offers itself when it
/// can start a job now, so nothing queues behind a busy thread while another is idle. The rest
/// wait here, in order, in one bounded queue.
/// Thread: any.
/// Lifetime: ends after a `flush`, and after `timers` has stopped running.
#pragma once

#include "actors/core/actor.hpp"
#include "actors/core/answer.hpp"
#include "actors/core/thread_counter.hpp"
#include "actors/dispatch/job_runner.hpp"

#include <atomic>
#include <cstdint>
#include <memory>
#include <variant>

namespace troupe {

struct queue_limits {
  std::size_t capacity = 0;
  /// Zero is no limit.
  std::chrono::milliseconds wait{};
  /// Whether `job::waited` is wanted.
  bool is_timed = false;
};

class dispatcher {
public:
  /// The answer says whether the job was refused on arrival.
  struct submit {
    std::shared_ptr<job> work;
    reply<std::optional<refusal>> respond{};
  };

  /// A job that a worker could not run goes to the head of the queue, full or not. While new jobs
  /// are refused, so is this one.
  struct give_back {
    std::shared_ptr<job> work;
  };

  /// Refuses the job as `withdrawn` if it is still queued.
  struct withdraw {
    std::shared_ptr<job> work;
  };

  /// This worker can start a job now.
  struct offer {
    std::shared_ptr<job_runner> vacant;
  };

  /// This worker has ended. Its last offer may still be here, and would keep its descriptors open.
  struct leave {
    std::shared_ptr<job_runner> ended;
  };

  /// Refuses every job from now on, or with no `reason` takes them again.
  struct refuse_new {
    std::optional<refusal> reason;
  };

  struct refuse_queued {
    refusal reason;
  };

  /// From its own timer: the oldest job may have waited too long.
  struct deadline_reached {};

  struct ping {
    reply<bool> respond;
  };

  using message = std::variant<submit, give_back, withdraw, offer, leave, refuse_new, refuse_queued,
                               deadline_reached, ping>;

  dispatcher(queue_limits limits, std::shared_ptr<loop> timers);
  ~dispatcher();

  void tell(message&& what) const;

  /// Waits until all that was sent before has been handled, which another thread may be doing.
  /// Not for a handler.
  void flush() const;

  [[nodiscard]] std::size_t depth() const noexcept { return depth_; }

  /// Jobs that were queued, and then refused or withdrawn.
  [[nodiscard]] std::uint64_t wasted_waits() const noexcept { return wasted_waits_.get(); }

private:
  class state;

  std::atomic<std::size_t> depth_ = 0;
  thread_counter wasted_waits_;
  actor<state, message> actor_;
};

} // namespace troupe
