#include "actors/tasks/task_pool.hpp"

namespace troupe {

bool task_pool::admit() noexcept {
  const auto cap = config_.in_flight_cap();
  auto count = admitted_.load();
  const auto is_full = [&](std::uint64_t settled) {
    return count >= settled && count - settled >= cap;
  };
  do {
    if (is_full(known_settled_) && is_full(known_settled_ = settled_.load()))
      return false;
  } while (!admitted_.compare_exchange_weak(count, count + 1));
  return true;
}

bool task_pool::submit(const std::shared_ptr<task>& work) {
  if (!admit()) {
    rejected_.add();
    return false;
  }

  answer<std::optional<refusal>> verdict;
  workers_.jobs().tell(dispatcher::submit{work, verdict.ask()});
  // A task that is refused for another reason has settled, and its promise says why.
  if (verdict.get() == refusal::queue_full) {
    --admitted_;
    rejected_.add();
    return false;
  }
  dispatched_.add();
  return true;
}

std::uint64_t task_pool::count_settled(task_outcome::kind how) noexcept {
  using enum task_outcome::kind;
  (how == returned ? completed_ : how == failed ? failed_ : cancelled_).add();
  return settled_++;
}

task_stats task_pool::stats() const noexcept {
  // It is read first, so that it cannot be the greater.
  const auto settled = settled_.load();
  return {.dispatched = dispatched_.get(),
          .completed = completed_.get(),
          .failed = failed_.get(),
          .cancelled = cancelled_.get(),
          .rejected = rejected_.get(),
          .stranded = stranded_.get(),
          .boot_failed = boot_failed_.get(),
          .output_discarded_bytes = output_discarded_.get(),
          .in_flight = admitted_ - settled};
}

} // namespace troupe
