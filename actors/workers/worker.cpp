#include "actors/workers/worker.hpp"

#include "actors/workers/pool.hpp"

namespace troupe {

const char* name_of(retirement reason) noexcept {
  return reason == retirement::error        ? "error"
         : reason == retirement::max_memory ? "max_memory"
                                            : "scheduled";
}

worker::worker(pool& team, std::size_t index, std::shared_ptr<const settings> config)
    : team_{team}, index_{index}, config_{std::move(config)},
      common_{team.common().with(*config_)} {}

role worker::kind() const noexcept {
  return team_.kind();
}

void worker::serve(std::size_t capacity, const job_handler& start) {
  booted_ = true;
  if (retired_ == retirement::scheduled) {
    // Its replacement would do the same, so this must count as a failure and back off.
    fail("it asked to exit before it had served anything");
  } else {
    team_.booted(shared_from_this());
    if (retired_)
      team_.retired(shared_from_this(), *retired_);
  }

  // Side jobs that only wait for peers may be waiting for what `when_drained` closes.
  serving_ = true;
  while (!retired_ || offered_ || assigned_ || jobs() > 0 || side_jobs_ > peer_waits_) {
    if (admitted_ && !retired_ && !offered_ && !assigned_ && jobs() < capacity)
      offer();
    if (assigned_) {
      jobs_.store(jobs() + 1, std::memory_order_relaxed);
      jobs_begun_.store(jobs_begun_ + 1, std::memory_order_relaxed);
      start(std::move(assigned_));
      loop_->poll();
      run_ready();
    } else {
      run_once();
    }
  }
  serving_ = false;
  for (const auto& action : std::exchange(when_drained_, {}))
    action();
}

void worker::retire(retirement reason) {
  if (retired_)
    return;
  retired_ = reason;
  retract_offer();
  if (booted_)
    team_.retired(shared_from_this(), reason);
}

void worker::report_memory(std::size_t bytes) {
  memory_.store(bytes, std::memory_order_relaxed);
  if (const auto limit = common().config.php.max_memory_bytes(); limit > 0 && bytes > limit)
    retire(retirement::max_memory);
}

void worker::offer() {
  offered_ = true;
  vacant_ = true;
  team_.jobs().offer(shared_from_this());
}

// If the dispatcher was first, the offer stands until its job comes.
void worker::retract_offer() noexcept {
  if (offered_ && claim())
    offered_ = false;
}

void worker::assign(std::shared_ptr<job> work) {
  auto accept = [this, work = std::move(work)]() mutable {
    offered_ = false;
    assigned_ = std::move(work);
  };
  if (loop_->is_current())
    accept();
  else
    loop_->post(std::move(accept));
}

void worker::make_ready(strand& woken) noexcept {
  if (!woken.list_hook<ready_tag>::is_linked())
    ready_.push_back(woken);
}

void worker::run_once() {
  if (ready_.empty()) {
    loop_->turn();
  } else {
    loop_->poll();
    run_ready();
  }
}

void worker::run_ready() {
  if (ready_.empty())
    return;
  // A resumed strand may compute for long, and no job should queue behind it.
  retract_offer();
  // The rest stay in the list, where a strand that has to wait without suspending finds them.
  for (auto left = ready_.size(); left > 0 && !ready_.empty(); --left) {
    auto& next = ready_.front();
    ready_.pop_front();
    next.resume();
  }
}

void worker::enrol(strand& begun) {
  strands_.push_back(begun);
}

void worker::count_peer_wait(int change) noexcept {
  peer_waits_.store(peer_waits_.load(std::memory_order_relaxed) + change,
                    std::memory_order_relaxed);
}

void worker::wind_up_all() {
  closing_ = true;
  for (auto& each : strands_)
    each.wind_up();
}

void worker::hurry_all() {
  for (auto& each : strands_)
    each.hurry();
}

void worker::interrupt_others(const strand& spared) {
  for (auto& each : strands_)
    if (&each != &spared)
      each.interrupt(interruption::shutdown);
}

void worker::interrupt_all() {
  if (strands_.empty())
    return;
  // The oldest strand may be the one inside `serve`, which must get out.
  interrupt_others(strands_.front());
  if (!serving_)
    strands_.front().interrupt(interruption::shutdown);
}

// Time limits mostly end unused, and each is later than the last. So one nudge is on order at a
// time, and when it comes it orders the next.
void worker::nudge_at(instant when) {
  if (when >= next_nudge_)
    return;
  next_nudge_ = when;
  team_.at(when, [weak = weak_from_this(), when] {
    if (const auto self = weak.lock())
      self->post_urgent([self = self.get(), when] {
        if (self->next_nudge_ != when)
          return;
        self->next_nudge_ = never;
        auto next = never;
        for (const auto& each : self->strands_)
          next = std::min(next, each.time_limit_);
        self->nudge_at(next);
      });
  });
}

} // namespace troupe
