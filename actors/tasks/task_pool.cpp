#include "actors/tasks/task_pool.hpp"

namespace troupe {

bool task_pool::submit(const std::shared_ptr<task>& work) {
  auto count = in_flight_.load();
  do {
    if (count >= config_.in_flight_cap()) {
      rejected_.add();
      return false;
    }
  } while (!in_flight_.compare_exchange_weak(count, count + 1));

  answer<std::optional<refusal>> verdict;
  workers_.jobs().tell(dispatcher::submit{work, verdict.ask()});
  // A task that is refused for another reason has settled, and its promise says why.
  if (verdict.get() == refusal::queue_full) {
    --in_flight_;
    rejected_.add();
    return false;
  }
  dispatched_.add();
  return true;
}

void task_pool::count_settled(task_outcome::kind how) noexcept {
  using enum task_outcome::kind;
  (how == returned ? completed_ : how == failed ? failed_ : cancelled_).add();
  --in_flight_;
}

task_stats task_pool::stats() const noexcept {
  return {.dispatched = dispatched_.get(),
          .completed = completed_.get(),
          .failed = failed_.get(),
          .cancelled = cancelled_.get(),
          .rejected = rejected_.get(),
          .stranded = stranded_.get(),
          .boot_failed = boot_failed_.get(),
          .output_discarded_bytes = output_discarded_.get(),
          .in_flight = in_flight_};
}

} // namespace troupe
