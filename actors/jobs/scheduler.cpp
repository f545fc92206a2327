#include "actors/jobs/scheduler.hpp"

#include "actors/core/host_name.hpp"
#include "config/background.hpp"

#include <spdlog/spdlog.h>

namespace troupe::jobs {
namespace {

constexpr auto pause_before_refiring = 1s;
constexpr auto pause_for_turn = 100ms;

/// The clock may be set while it waits, or the machine suspended.
constexpr auto longest_sleep = 30s;

moment next_of(const cron& times, moment after) {
  return times.next(std::chrono::floor<std::chrono::seconds>(after));
}

double seconds_of(moment when) {
  return std::chrono::duration<double>{when.time_since_epoch()}.count();
}

} // namespace

scheduler::scheduler(const settings& config, queues& all, std::shared_ptr<loop> events)
    : config_{config}, queues_{all}, events_{std::move(events)} {
  for (const auto& each : config.schedules)
    if (each.scan.empty())
      add(each);
}

void scheduler::add(const schedule_settings& wanted) {
  events_->post([this, wanted] {
    std::unique_lock lock{mutex_};
    if (std::ranges::count(entries_, wanted.name,
                           [](const entry& each) { return each.given.name; }) > 0)
      return;
    auto& added = entries_.emplace_back(wanted, *events_);
    lock.unlock();
    if (is_on_)
      begin(added);
  });
}

scheduler::entry::entry(const schedule_settings& wanted, loop& events)
    : given{wanted}, figures{wanted.name}, next{events} {
  if (!given.cron.empty())
    times.emplace(given.cron, given.zone);
}

void scheduler::start() {
  is_on_ = true;
  for (auto& each : entries_)
    begin(each);
}

void scheduler::stop() {
  is_on_ = false;
  for (auto& each : entries_)
    each.next.cancel();
}

void scheduler::begin(entry& one) {
  if (one.times)
    fire(one, wall_clock(), /*has_run=*/false);
  else if (queues_.find(schedules_queue)->queue().concurrency > 0)
    plan_interval(one, one.given.initial_delay);
}

record scheduler::run_of(const entry& one) const {
  return {.queue = schedules_queue,
          .call = one.given.call,
          .timeout = queues_.find(schedules_queue)->queue().timeout,
          .unique_key = one.given.name};
}

// Of the runs that were missed, only the last is made up for, and only if it is recent.
void scheduler::plan_cron(entry& one, moment after) {
  const auto now = wall_clock();
  const auto earliest = now - one.given.catch_up;
  auto due = next_of(*one.times, after);
  const auto first = due;
  if (due < earliest)
    due = next_of(*one.times, earliest);
  while (next_of(*one.times, due) <= now)
    due = next_of(*one.times, due);
  if (due != first)
    spdlog::warn("{}schedule {} has missed at least one run", config_.log_prefix(), one.given.name);
  {
    const std::scoped_lock lock{mutex_};
    one.figures.skipped += due != first ? 1 : 0;
    one.figures.next_run = seconds_of(due);
  }
  await(one, due);
}

void scheduler::await(entry& one, moment due) {
  const auto left = due - wall_clock();
  if (left > 0s)
    one.next.set(deadline_after(std::min<milliseconds>(left, longest_sleep)),
                 [this, &one, due] { await(one, due); });
  else if (-left > one.given.catch_up || next_of(*one.times, due) <= wall_clock())
    plan_cron(one, due - 1s);
  else
    fire(one, due, /*has_run=*/true);
}

void scheduler::fire(entry& one, moment due, bool has_run) {
  const auto on_answer = [=, this, &one](const firing_result& result, const std::string& failure) {
    if (!is_on_)
      return;
    if (!failure.empty())
      return one.next.set(deadline_after(pause_before_refiring),
                          [=, this, &one] { has_run ? await(one, due) : fire(one, due, has_run); });
    if (result.was_skipped)
      spdlog::warn("{}schedule {} skips a run, since the last has yet to end", config_.log_prefix(),
                   one.given.name);
    {
      const std::scoped_lock lock{mutex_};
      one.figures.runs += result.was_pushed ? 1 : 0;
      one.figures.skipped += result.was_skipped ? 1 : 0;
    }
    plan_cron(one, result.last);
  };
  // Other times are another schedule, which has missed nothing.
  const auto key = one.given.name + ' ' + one.given.cron + ' ' + one.given.zone;
  queues_.store().fire({key, due, has_run ? std::optional{run_of(one)} : std::nullopt},
                       [events = events_, on_answer](firing_result result, std::string failure) {
                         events->post(
                             [=, failure = std::move(failure)] { on_answer(result, failure); });
                       });
}

void scheduler::plan_interval(entry& one, milliseconds pause) {
  const std::scoped_lock lock{mutex_};
  one.figures.next_run = seconds_of(wall_clock() + pause);
  one.next.set(deadline_after(pause), [this, &one] { run_interval(one); });
}

void scheduler::run_interval(entry& one) {
  one.turn = host_name{sqlite_file_of(config_).native() + " schedule " + one.given.name}.take();
  if (!one.turn)
    return one.next.set(deadline_after(pause_for_turn), [this, &one] { run_interval(one); });

  auto& runner = *queues_.find(schedules_queue);
  const auto on_end = [this, &one, &runner, began = wall_clock()](const verdict& given,
                                                                  reply<bool> /*accepted*/) {
    runner.count_verdict(given.what == verdict::kind::bury ? verdict::kind::retry : given.what);
    events_->post([this, &one, began] {
      one.turn = {};
      const auto rest =
          one.given.every > 0s ? began + one.given.every - wall_clock() : one.given.pause;
      if (is_on_)
        plan_interval(one, std::clamp(rest, 0ms, one.given.every + one.given.pause));
    });
  };
  {
    const std::scoped_lock lock{mutex_};
    ++one.figures.runs;
    one.figures.next_run = one.given.every > 0s ? seconds_of(wall_clock() + one.given.every) : 0;
  }
  auto run = run_of(one);
  run.attempts = 1;
  runner.threads().provide(runner.queue().concurrency);
  runner.threads().jobs().tell(
      dispatcher::submit{std::make_shared<attempt>(std::move(run), runner.queue(), on_end)});
}

std::vector<schedule_stats> scheduler::stats() const {
  const std::scoped_lock lock{mutex_};
  std::vector<schedule_stats> all;
  std::ranges::transform(entries_, std::back_inserter(all), &entry::figures);
  return all;
}

} // namespace troupe::jobs
