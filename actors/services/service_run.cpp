#include "actors/services/service_run.hpp"

#include "actors/workers/worker_pool.hpp"

#include <spdlog/spdlog.h>

namespace troupe {

service_run::service_run(service_settings what, std::int64_t slot, descriptor turn,
                         std::chrono::milliseconds grace, std::function<void(bool)> on_end)
    : what_{std::move(what)}, slot_{slot}, turn_{std::move(turn)}, grace_{grace}, on_end_{std::move(
                                                                                      on_end)} {}

std::string service_run::title() const {
  return "service " + what_.name + (slot_ == master ? "" : '[' + std::to_string(slot_) + ']');
}

service_run::condition service_run::now() const {
  const std::scoped_lock lock{mutex_};
  auto found = now_;
  found.silence = deadline_clock::now() - heard_at_;
  return found;
}

// The message names this run, so it cannot hit the next one on that thread.
void service_run::tell_runner(void (*what)(service_run&, coroutine&)) {
  std::unique_lock lock{mutex_};
  const auto host = host_;
  lock.unlock();
  if (host)
    host->post_urgent([self = shared_from_this(), what] {
      if (self->runner_)
        what(*self, *self->runner_);
    });
}

// Shutdown functions and `finally` blocks run after the first, and may hang too.
void service_run::interrupt_at(instant when) {
  const std::scoped_lock lock{mutex_};
  if (host_)
    host_->pool().at(when, [self = shared_from_this()] {
      self->tell_runner([](service_run& run, coroutine& runner) {
        if (!std::exchange(run.was_interrupted_, true) &&
            (run.heeds_stop_ || runner.consumes_channel()))
          spdlog::warn("{}{} has not ended in time, and is interrupted",
                       runner.home().common().config.log_prefix(), run.title());
        // One of its executors' tasks may be what holds the thread.
        runner.home().interrupt_others(runner);
        runner.interrupt(interruption::shutdown);
      });
      self->interrupt_at(deadline_after(2s));
    });
}

void service_run::stop(bool forces) {
  std::unique_lock lock{mutex_};
  const bool was_asked = std::exchange(now_.is_stopping, true);
  const auto grace = grace_;
  lock.unlock();
  if (forces)
    return interrupt_at(deadline_clock::now());
  if (was_asked)
    return;
  tell_runner([](service_run& run, coroutine& runner) {
    run.is_nudged_ = true;
    run.has_heard_stop_ = true;
    for (auto& each : run.sleepers_)
      each.who->wake();
    // A channel that it consumes then looks closed to it.
    runner.mark_replaced();
    if (!run.heeds_stop_ && !runner.consumes_channel())
      run.interrupt_at(deadline_clock::now());
  });
  if (grace > 0s)
    interrupt_at(deadline_after(grace));
}

void service_run::nudge() {
  is_nudged_ = true;
  tell_runner([](service_run& /*run*/, coroutine& runner) { runner.wake(); });
}

bool service_run::begin(coroutine& runner) {
  {
    const std::scoped_lock lock{mutex_};
    if (!now_.is_stopping) {
      host_ = runner.home().shared_from_this();
      runner_ = &runner;
      heard_at_ = deadline_clock::now();
      return true;
    }
  }
  end(/*has_failed=*/false);
  return false;
}

void service_run::end(bool has_failed) {
  std::unique_lock lock{mutex_};
  if (std::exchange(now_.has_ended, true))
    return;
  now_.has_failed = has_failed;
  host_.reset();
  runner_ = nullptr;
  turn_ = {};
  const auto on_end = std::exchange(on_end_, nullptr);
  lock.unlock();
  on_end(has_failed);
}

wait_end service_run::wait(coroutine& caller, instant deadline) {
  if (is_run_by(caller))
    return caller.wait([this] { return is_nudged_.exchange(false); }, deadline);
  sleeper listed;
  listed.who = &caller;
  sleepers_.push_back(listed);
  return caller.wait([this, before = has_heard_stop_] { return has_heard_stop_ != before; },
                     deadline);
}

bool service_run::is_stopping() {
  heeds_stop_ = true;
  const std::scoped_lock lock{mutex_};
  return now_.is_stopping;
}

void service_run::note_activity(bool is_busy) {
  const std::scoped_lock lock{mutex_};
  now_.is_busy = is_busy;
  heard_at_ = deadline_clock::now();
}

void service_run::set_grace(std::chrono::milliseconds grace) {
  const std::scoped_lock lock{mutex_};
  grace_ = grace;
}

} // namespace troupe
