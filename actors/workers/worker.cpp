#include "actors/workers/worker.hpp"

#include "actors/workers/pool.hpp"

#include <spdlog/spdlog.h>

namespace troupe {

const char* name_of(retirement reason) noexcept {
  return reason == retirement::error || reason == retirement::stuck ? "error"
         : reason == retirement::max_memory                         ? "max_memory"
                                                                    : "scheduled";
}

worker::worker(pool& team, std::size_t index, std::shared_ptr<const settings> config)
    : team_{team}, index_{index}, config_{std::move(config)}, common_{
                                                                  team.common().with(*config_)} {}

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
    note_return_to_loop();
    if (admitted_ && !retired_ && !offered_ && !assigned_ && jobs() < capacity)
      offer();
    if (assigned_) {
      jobs_.store(jobs() + 1, std::memory_order_relaxed);
      jobs_begun_.store(jobs_begun_ + 1, std::memory_order_relaxed);
      signs_.queue_wait.add(assigned_->waited());
      team_.note_work();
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
  // At shutdown nothing takes over, so consumers go on to the end of their backlog.
  if (!closing_)
    for (auto& each : strands_)
      if (each.stems_from_boot())
        each.relieve();
}

void worker::retire(retirement reason) {
  if (retired_)
    return;
  retired_ = reason;
  retract_offer();
  if (booted_)
    team_.retired(shared_from_this(), reason);
}

void worker::end_request(instant began, interruption cut_by, bool lost_client) noexcept {
  end_job();
  signs_.handling.add(deadline_clock::now() - began);
  signs_.timed_out.add(cut_by == interruption::time_limit);
  signs_.cut_by_shutdown.add(cut_by == interruption::shutdown);
  signs_.abandoned.add(lost_client);
}

void worker::begin_side_job() {
  side_jobs_.store(side_jobs_ + 1, std::memory_order_relaxed);
  team_.note_work();
}

void worker::boot_task_died(std::function<bool()> was_handled) {
  team_.recycle_for_boot_task(shared_from_this(), std::move(was_handled));
}

void worker::on_probe() {
  signs_.unserved_probe = std::min(signs_.unserved_probe.load(), signs_.unread_probe.load());
  signs_.unread_probe = never;

  const auto now = deadline_clock::now();
  const auto& limits = common().config.php;
  auto oldest = now;
  for (auto& each : strands_) {
    if (!each.is_request())
      continue;
    oldest = std::min(oldest, each.began());
    const auto age = now - each.began();
    if (age >= limits.stuck_timeout && !std::exchange(each.was_long_running_, true))
      signs_.long_running.add();
    if (limits.slow_log_after > 0ms && age >= limits.slow_log_after &&
        !std::exchange(each.was_slow_, true)) {
      signs_.slow.add();
      spdlog::warn("slow, at {} ms: {}", age / 1ms, each.whereabouts());
    }
  }
  signs_.oldest_request = oldest;
}

void worker::note_return_to_loop() noexcept {
  if (signs_.unserved_probe.load(std::memory_order_relaxed) != never)
    signs_.last_lag = deadline_clock::now() - signs_.unserved_probe.exchange(never);
}

void worker::report_memory(std::size_t bytes) {
  signs_.memory.set(bytes);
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
  note_return_to_loop();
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
  if (kind() != role::request)
    return;
  begun.began_ = deadline_clock::now();
  if (jobs() == 1 && !has_side_jobs())
    signs_.oldest_request.store(begun.began_, std::memory_order_relaxed);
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

// The oldest strand is the one inside `serve`.
bool worker::has_work_beyond_boot() {
  return serving_ && std::any_of(std::next(strands_.begin()), strands_.end(), [](strand& each) {
           return each.is_work() && !each.stems_from_boot();
         });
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
          next = std::min(next, each.next_time_check_);
        self->nudge_at(next);
      });
  });
}

} // namespace troupe
