#include "actors/supervisor/supervised_pool.hpp"

#include "actors/supervisor/engine.hpp"

#include <pthread.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <sys/eventfd.h>

namespace troupe {
namespace {

/// With more old threads than this, each of which keeps its heap, the drain time holds for all.
constexpr std::size_t most_lingering = 64;

} // namespace

supervised_pool::supervised_pool(role kind, queue_limits limits, const services& common,
                                 engine& php, std::shared_ptr<loop> supervisor, std::string label)
    : worker_pool{kind, limits, common, supervisor}, php_{php}, supervisor_{std::move(supervisor)},
      fault_notice_{eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)} {
  label_ = std::move(label);
}

void supervised_pool::boot(std::size_t size) {
  watch_for_faults();
  failed_boots_.resize(size);
  for (std::size_t index = 0; index < size; ++index)
    spawn(index);
}

bool supervised_pool::has_booted() const {
  return failure_ || count(phase::serving) == failed_boots_.size();
}

void supervised_pool::open() {
  is_open_ = true;
  for (const auto& each : members_)
    each.self->post_urgent([self = each.self.get()] { self->admitted_ = true; });
}

void supervised_pool::keep_trying(std::size_t size) {
  if (is_open_)
    return;
  failure_.reset();
  open();
  if (failed_boots_.empty())
    boot(size);
  for (std::size_t index = 0; index < size; ++index)
    if (std::ranges::none_of(members_,
                             [&](const auto& each) { return each.self->index() == index; }))
      spawn(index);
  if (size > 0)
    refuse_jobs_if_empty();
}

void supervised_pool::provide(std::size_t size) {
  supervisor_->post([this, size] {
    if (!is_open_ && !stopping_) {
      watch_for_faults();
      open();
    }
    while (failed_boots_.size() < size) {
      failed_boots_.push_back(0);
      spawn(failed_boots_.size() - 1);
    }
  });
}

void supervised_pool::wind_down() {
  closed_ = stopping_ = true;
  dispatcher_.tell(dispatcher::refuse_new{refusal::shutting_down});
  for (const auto& each : members_)
    each.self->post_urgent([self = each.self.get()] { self->retire(retirement::renewal); });
}

void supervised_pool::replace_boot_work() {
  for (const auto& each : members_)
    each.self->post_urgent([self = each.self.get()] { self->replace_boot_work(); });
}

void supervised_pool::admit_jobs() {
  if (std::exchange(unavailable_, false) && !closed_)
    dispatcher_.tell(dispatcher::refuse_new{std::nullopt});
}

void supervised_pool::spawn(std::size_t index) {
  if (stopping_ || failure_)
    return;
  const auto self = std::make_shared<worker>(*this, index);
  const auto fault = std::make_shared<fault_report>();
  self->admitted_ = is_open_;
  const auto life = [this, self, fault] {
    pthread_setname_np(pthread_self(), fmt::format("{}-{}", name_of(kind_), self->index()).c_str());
    // Once woken, it then lets the I/O thread finish its round, and finds more requests to take.
    if (const sched_param none{}; kind_ == role::request)
      pthread_setschedparam(pthread_self(), SCHED_BATCH, &none);
    loop::make_current(self->loop_);
    {
      const fault_zone contained{*fault, php_, fault_notice_.get()};
      fault_cleanup::of_this_thread = &self->fault_cleanups_;
      php_.run(*self);
    }
    supervisor_->post([this, self] { on_ended(*self); });
  };
  try {
    // Locked first, so that no statistics can miss a worker that already serves.
    const std::scoped_lock lock{mutex_};
    std::thread thread{life};
    members_.push_back({.self = self, .fault = fault, .thread = std::move(thread)});
    ++past_.spawned;
  } catch (const std::system_error& error) {
    on_boot_failure(index, fmt::format("cannot start a thread: {}", error.what()));
  }
}

void supervised_pool::booted(const std::shared_ptr<worker>& who) {
  supervisor_->post([this, who] { on_booted(*who); });
}

void supervised_pool::retired(const std::shared_ptr<worker>& who, retirement reason) {
  supervisor_->post([this, who, reason] { on_retired(*who, reason); });
}

void supervised_pool::on_booted(const worker& who) {
  const auto booted = find(who);
  if (booted == members_.end())
    return;
  {
    const std::scoped_lock lock{mutex_};
    booted->now = phase::serving;
  }
  failed_boots_[who.index()] = 0;
  admit_jobs();
}

void supervised_pool::on_retired(const worker& who, retirement reason) {
  const auto retiring = find(who);
  // A thread reads its last messages after it has reported its end, and one that was stuck has been
  // replaced already.
  if (retiring == members_.end() || retiring->now == phase::draining)
    return;
  {
    const std::scoped_lock lock{mutex_};
    retiring->now = phase::draining;
    ++past_.retired;
    if (reason != retirement::shutdown)
      ++past_.recycled_by_reason[name_of(reason)];
  }
  if (reason == retirement::shutdown || reason == retirement::renewal)
    return;
  spdlog::log(reason == retirement::error ? spdlog::level::warn : spdlog::level::debug,
              "replacing {} worker {}{}", name(), who.index(),
              reason == retirement::error ? " after a fatal error" : "");
  spawn(who.index());
  // Nothing is wrong with the work that such a thread has.
  if (reason == retirement::clash || reason == retirement::stuck || kind_ == role::job)
    return;

  const auto drain_time = common_.config.php.drain_timeout;
  const std::weak_ptr<worker> whom = retiring->self;
  supervisor_->at(deadline_after(drain_time / 2), [whom] {
    if (const auto self = whom.lock())
      self->post_urgent([self = self.get()] { self->warn_of_deadline(); });
  });
  if (reason == retirement::error || reason == retirement::max_memory)
    interrupt_after_its_jobs(drain_time, whom);
  else
    interrupt_at(deadline_after(drain_time), whom);
}

// One request or task has had the thread replaced, and the others are not to blame.
void supervised_pool::interrupt_after_its_jobs(std::chrono::milliseconds pause,
                                               const std::weak_ptr<worker>& whom) {
  supervisor_->at(deadline_after(pause), [this, whom] {
    const auto self = whom.lock();
    if (!self)
      return;
    if (count(phase::draining) > most_lingering)
      return interrupt_at(deadline_clock::now(), whom);
    self->post_urgent([self = self.get()] {
      if (!self->has_work_beyond_boot())
        self->interrupt_all();
    });
    interrupt_after_its_jobs(1s, whom);
  });
}

void supervised_pool::on_ended(const worker& who) {
  const auto ended = find(who);
  ended->thread.join();
  const auto last_phase = ended->now;
  forget(ended);
  if (last_phase != phase::draining && kind_ != role::script && !stopping_)
    on_boot_failure(who.index(), who.failure_.empty() ? "it ended as it booted" : who.failure_);
}

void supervised_pool::forget(std::list<member>::iterator ended) {
  dispatcher_.tell(dispatcher::leave{ended->self});
  const std::scoped_lock lock{mutex_};
  ended->self->metrics().add_to(past_.totals);
  past_.long_running[ended->self->index()] += ended->self->metrics().long_running.get();
  members_.erase(ended);
}

void supervised_pool::recycle_for_boot_task(const std::shared_ptr<worker>& who,
                                            std::function<bool()> was_handled) {
  supervisor_->post([this, who, was_handled = std::move(was_handled)] {
    const auto owner = find(*who);
    if (owner == members_.end() || owner->now == phase::draining)
      return;
    // A consumer that dies at once would have its worker booting all the time.
    auto& deaths = boot_task_deaths_[who->index()];
    if (std::chrono::system_clock::now() - who->started_at() > 1min)
      deaths = 0;
    const auto pause = 100ms * (1U << std::min(deaths, 8U));
    supervisor_->at(deadline_after(pause), [=, this, &deaths] {
      const auto still = find(*who);
      if (was_handled() || still == members_.end() || still->now == phase::draining)
        return;
      // Its script may yet await the task.
      if (still->now == phase::booting)
        return recycle_for_boot_task(who, was_handled);
      ++deaths;
      spdlog::warn("recycling {} worker {}, {} ms after its boot task died", name(), who->index(),
                   pause.count());
      who->post_urgent([self = who.get()] { self->retire(retirement::scheduled); });
    });
  });
}

void supervised_pool::on_boot_failure(std::size_t index, const std::string& cause) {
  const auto message = fmt::format("{} worker {} did not boot: {}", name(), index, cause);
  if (!is_open_) {
    failure_ = failure_.value_or(message);
    return;
  }

  const auto pause = 100ms * (1U << std::min(failed_boots_[index]++, 7U));
  spdlog::error("{}; trying again in {} ms", message, pause.count());
  supervisor_->at(deadline_after(pause), [this, index] { spawn(index); });
  refuse_jobs_if_empty();
}

void supervised_pool::refuse_jobs_if_empty() {
  if (count(phase::serving) == 0) {
    unavailable_ = true;
    dispatcher_.tell(dispatcher::refuse_new{refusal::pool_unavailable});
    dispatcher_.tell(dispatcher::refuse_queued{refusal::pool_unavailable});
  }
}

void supervised_pool::close() {
  closed_ = true;
  dispatcher_.tell(dispatcher::refuse_new{refusal::shutting_down});
  for (const auto& each : members_)
    each.self->post_urgent([self = each.self.get()] { self->announce_shutdown(); });
}

void supervised_pool::stop(instant deadline) {
  close();
  stopping_ = true;
  dispatcher_.tell(dispatcher::refuse_queued{refusal::shutting_down});
  for (const auto& each : members_) {
    each.self->post_urgent([self = each.self.get()] { self->retire(retirement::shutdown); });
    interrupt_at(deadline, each.self);
  }
}

void supervised_pool::interrupt_at(instant deadline, const std::weak_ptr<worker>& whom) {
  supervisor_->at(deadline, [this, whom] {
    if (const auto self = whom.lock()) {
      self->post_urgent([self = self.get()] { self->interrupt_all(); });
      // Shutdown functions and `finally` blocks run after the first, and may hang too.
      interrupt_at(deadline_after(1s), whom);
    }
  });
}

bool supervised_pool::waits_only_for_peers() const {
  return std::ranges::all_of(members_, &worker::waits_only_for_peers, &member::self);
}

bool supervised_pool::has_jobs() const {
  return dispatcher_.depth() > 0 || std::ranges::any_of(members_, &worker::jobs, &member::self);
}

pool_stats supervised_pool::stats() const {
  using seconds = std::chrono::duration<double>;
  const auto now = deadline_clock::now();
  const std::scoped_lock lock{mutex_};
  auto all = past_;
  all.queue_depth = dispatcher_.depth();
  all.wasted_waits = dispatcher_.wasted_waits();
  std::size_t stuck = 0;
  for (const auto& each : members_) {
    auto& self = *each.self;
    const auto& metrics = self.metrics();
    metrics.add_to(all.totals);
    all.long_running[self.index()] += metrics.long_running.get();
    all.is_stalled = all.is_stalled || each.holds_up_pool;
    if (each.now != phase::serving)
      continue;

    const auto waiting_since =
        std::min({metrics.unread_probe.load(), metrics.unserved_probe.load(), now});
    ++all.workers;
    stuck += each.is_stuck ? 1 : 0;
    all.busy += self.jobs() > 0 ? 1 : 0;
    all.each.push_back(
        {.index = self.index(),
         .jobs = self.jobs(),
         .jobs_begun = self.jobs_begun(),
         .memory_bytes = metrics.memory.get(),
         .uptime_seconds = seconds{std::chrono::system_clock::now() - self.started_at()}.count(),
         .request_age_seconds =
             self.jobs() > 0 ? std::max(seconds{now - metrics.oldest_request.load()}.count(), 0.0)
                             : 0,
         .lag_seconds = seconds{std::max(metrics.last_lag.load(), now - waiting_since)}.count()});
  }
  // Threads that run PHP without end are not replaced, and may be all that there are.
  if (kind_ == role::request && stuck > 0 && stuck == all.workers && all.queue_depth > 0)
    all.is_stalled = true;
  return all;
}

void supervised_pool::at(instant when, std::function<void()> action) {
  supervisor_->post([this, when, action = std::move(action)]() mutable {
    supervisor_->at(when, std::move(action));
  });
}

std::list<supervised_pool::member>::iterator supervised_pool::find(const worker& who) {
  return std::ranges::find(members_, &who, [](const member& each) { return each.self.get(); });
}

std::size_t supervised_pool::count(phase wanted) const {
  return std::ranges::count(members_, wanted, &member::now);
}

std::string supervised_pool::name() const {
  return common_.config.log_prefix() + (label_.empty() ? "" : "queue " + label_ + ": ") +
         name_of(kind_);
}

void supervised_pool::list_workers(std::vector<std::shared_ptr<worker>>& into) const {
  const std::scoped_lock lock{mutex_};
  for (const auto& each : members_)
    into.push_back(each.self);
}

} // namespace troupe
