#include "actors/workers/worker.hpp"

#include "actors/workers/worker_pool.hpp"

#include <spdlog/spdlog.h>

#include <array>
#include <ctime>
#include <thread>

namespace troupe {
namespace {

/// A few milliseconds behind `deadline_clock` at most, and far cheaper to read.
instant last_tick() noexcept {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
  return instant{std::chrono::seconds{now.tv_sec} + std::chrono::nanoseconds{now.tv_nsec}};
}

} // namespace

const char* name_of(role kind) noexcept {
  return std::array{"request", "async", "script", "job", "service"}[static_cast<std::size_t>(kind)];
}

const char* name_of(retirement reason) noexcept {
  return reason == retirement::error || reason == retirement::stuck ? "error"
         : reason == retirement::max_memory                         ? "max_memory"
                                                                    : "scheduled";
}

worker::worker(worker_pool& pool, std::size_t index)
    : pool_{pool}, index_{index}, common_{pool.common()} {}

role worker::kind() const noexcept {
  return pool_.kind();
}

void worker::serve(std::size_t capacity, const job_handler& start) {
  booted_ = true;
  if (retired_ == retirement::scheduled) {
    // Its replacement would do the same, so this must count as a failure and back off.
    fail("it asked to exit before it had served anything");
  } else {
    pool_.booted(shared_from_this());
    if (retired_)
      pool_.retired(shared_from_this(), *retired_);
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
      metrics_.queue_wait.add(assigned_->waited());
      pool_.note_work();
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
    replace_boot_work();
}

void worker::replace_boot_work() {
  for (auto& each : coroutines_)
    if (each.stems_from_boot())
      each.mark_replaced();
}

void worker::retire(retirement reason) {
  if (retired_)
    return;
  retired_ = reason;
  retract_offer();
  if (booted_)
    pool_.retired(shared_from_this(), reason);
}

void worker::end_request(instant began, interruption cut_by, bool lost_client) noexcept {
  end_job();
  metrics_.handling.add(deadline_clock::now() - began);
  metrics_.timed_out.add(cut_by == interruption::time_limit);
  metrics_.cut_by_shutdown.add(cut_by == interruption::shutdown);
  metrics_.abandoned.add(lost_client);
}

void worker::begin_side_job() {
  side_jobs_.store(side_jobs_ + 1, std::memory_order_relaxed);
  pool_.note_work();
}

void worker::boot_task_died(std::function<bool()> was_handled) {
  pool_.recycle_for_boot_task(shared_from_this(), std::move(was_handled));
}

void worker::on_probe() {
  metrics_.unserved_probe = std::min(metrics_.unserved_probe.load(), metrics_.unread_probe.load());
  metrics_.unread_probe = never;

  const auto now = deadline_clock::now();
  const auto& limits = common().config.php;
  auto oldest = now;
  for (auto& each : coroutines_) {
    if (!each.is_request() || each.is_lasting_)
      continue;
    oldest = std::min(oldest, each.began());
    const auto age = now - each.began();
    if (age >= limits.stuck_timeout && !std::exchange(each.was_long_running_, true))
      metrics_.long_running.add();
    if (limits.slow_log_after > 0ms && age >= limits.slow_log_after &&
        !std::exchange(each.was_slow_, true)) {
      metrics_.slow.add();
      spdlog::warn("slow, at {} ms: {}", age / 1ms, each.describe_position());
    }
  }
  metrics_.oldest_request = oldest;
}

void worker::note_return_to_loop() noexcept {
  if (metrics_.unserved_probe.load(std::memory_order_relaxed) != never)
    metrics_.last_lag = deadline_clock::now() - metrics_.unserved_probe.exchange(never);
}

void worker::report_memory(std::size_t bytes) {
  metrics_.memory.set(bytes);
  if (const auto limit = common().config.php.max_memory_bytes(); limit > 0 && bytes > limit)
    retire(retirement::max_memory);
}

void worker::offer() {
  offered_ = true;
  vacant_ = true;
  pool_.jobs().tell(dispatcher::offer{shared_from_this()});
}

// If the dispatcher was first, the offer stands until its job comes.
void worker::retract_offer() noexcept {
  if (offered_ && claim())
    offered_ = false;
}

void worker::assign(std::shared_ptr<job> work) {
  on_its_way_ = std::move(work);
  is_job_on_its_way_.store(true, std::memory_order_release);
  const auto accept = [this] {
    is_job_on_its_way_.store(false, std::memory_order_relaxed);
    offered_ = false;
    assigned_ = std::move(on_its_way_);
  };
  if (loop_->is_current())
    accept();
  else
    loop_->post(accept);
}

void worker::clean_up_after_fault() {
  retract_offer();
  while (offered_ && !is_job_on_its_way_)
    std::this_thread::yield();
  if (auto unstarted = offered_ ? on_its_way_ : assigned_)
    pool_.jobs().tell(dispatcher::give_back{std::move(unstarted)});
  for (const auto& action : when_drained_)
    action();
  for (auto& each : fault_cleanups_)
    each.run();
}

void worker::make_ready(coroutine& woken) noexcept {
  if (!woken.list_hook<ready_tag>::is_linked())
    ready_.push_back(woken);
}

void worker::run_once() {
  note_return_to_loop();
  if (ready_.empty()) {
    loop_->run_once();
  } else {
    loop_->poll();
    run_ready();
  }
}

void worker::run_ready() {
  if (ready_.empty())
    return;
  // A resumed coroutine may compute for long, and no job should queue behind it.
  retract_offer();
  // The rest stay in the list, where a coroutine that has to wait without suspending finds them.
  for (auto left = ready_.size(); left > 0 && !ready_.empty(); --left) {
    auto& next = ready_.front();
    ready_.pop_front();
    next.resume();
  }
}

void worker::add(coroutine& begun) {
  coroutines_.push_back(begun);
  // A request's time is measured. The rest only have their ages listed.
  begun.began_ = kind() == role::request ? deadline_clock::now() : last_tick();
  if (kind() == role::request && jobs() == 1 && !has_side_jobs())
    metrics_.oldest_request.store(begun.began_, std::memory_order_relaxed);
}

void worker::count_peer_wait(int change) noexcept {
  peer_waits_.store(peer_waits_.load(std::memory_order_relaxed) + change,
                    std::memory_order_relaxed);
}

void worker::announce_shutdown() {
  closing_ = true;
  for (auto& each : coroutines_)
    each.on_shutdown();
}

void worker::warn_of_deadline() {
  for (auto& each : coroutines_)
    each.on_deadline_near();
}

void worker::interrupt_others(const coroutine& spared) {
  for (auto& each : coroutines_)
    if (&each != &spared)
      each.interrupt(interruption::shutdown);
}

// The oldest coroutine is the one inside `serve`.
bool worker::has_work_beyond_boot() {
  return serving_ &&
         std::any_of(std::next(coroutines_.begin()), coroutines_.end(),
                     [](coroutine& each) { return each.is_work() && !each.stems_from_boot(); });
}

void worker::interrupt_all() {
  if (coroutines_.empty())
    return;
  // The oldest coroutine may be the one inside `serve`, which must get out.
  interrupt_others(coroutines_.front());
  if (!serving_)
    coroutines_.front().interrupt(interruption::shutdown);
}

// Time limits mostly end unused, and each is later than the last. So one timer is set at a
// time, and when it fires it sets the next.
void worker::request_poll_at(instant when) {
  if (when >= next_poll_request_)
    return;
  next_poll_request_ = when;
  pool_.at(when, [weak = weak_from_this(), when] {
    if (const auto self = weak.lock())
      self->post_urgent([self = self.get(), when] {
        if (self->next_poll_request_ != when)
          return;
        self->next_poll_request_ = never;
        auto next = never;
        for (const auto& each : self->coroutines_)
          next = std::min(next, each.next_time_check_);
        self->request_poll_at(next);
      });
  });
}

} // namespace troupe
