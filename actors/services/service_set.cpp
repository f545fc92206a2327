#include "actors/services/service_set.hpp"

#include "actors/core/host_name.hpp"
#include "config/text.hpp"

#include <spdlog/spdlog.h>

namespace troupe {
namespace {

constexpr auto pause_for_turn = 100ms;
constexpr auto longest_backoff = 30s;

/// A run that lasts this long has put its failures behind it.
constexpr auto healthy_run = 1min;

/// No class has a space in its name.
std::string identity_of(const service_settings& what) {
  return what.class_name.empty() ? "script " + what.name : lower_case(what.class_name);
}

service_settings for_class(const std::string& name) {
  return {.name = name, .class_name = name};
}

} // namespace

void service_set::start() {
  for (const auto& each : config_.services)
    for (std::int64_t slot = 0; std::cmp_less(slot, each.replicas); ++slot)
      keep_running(each, each.class_name.empty() ? slot : service_run::master, 0);
}

void service_set::stop() {
  std::unique_lock lock{mutex_};
  is_stopped_ = true;
  const auto all = runs_;
  lock.unlock();
  for (const auto& [which, each] : all)
    each->dismiss();
}

std::shared_ptr<service_run> service_set::enter(const service_settings& what, std::int64_t slot,
                                                std::function<void(bool)> on_end) {
  const key which{identity_of(what), slot};
  const std::scoped_lock lock{mutex_};
  if (is_stopped_ || live_runs_ >= most_runs)
    return nullptr;
  auto turn = host_name{fmt::format("{} {} service {} {}", config_.state_dir.native(), config_.name,
                                    which.first, slot)}
                  .take();
  if (!turn)
    return nullptr;
  ++live_runs_;
  return runs_[which] = std::make_shared<service_run>(
             what, slot, std::move(turn), config_.php.drain_timeout,
             [this, which, name = what.name, on_end = std::move(on_end)](bool has_failed) {
               on_ended(which, name, has_failed);
               on_end(has_failed);
             });
}

void service_set::on_ended(const key& which, const std::string& name, bool has_failed) {
  std::vector<std::shared_ptr<service_run>> workers;
  {
    const std::scoped_lock lock{mutex_};
    --live_runs_;
    failures_[name] += has_failed ? 1 : 0;
    if (which.second == service_run::master)
      for (auto each = runs_.upper_bound(which);
           each != runs_.end() && each->first.first == which.first; ++each)
        workers.push_back(each->second);
  }
  for (const auto& each : workers)
    each->stop();
}

void service_set::submit(std::shared_ptr<service_run> run) {
  std::unique_lock lock{mutex_};
  threads_.provide(live_runs_);
  lock.unlock();
  threads_.jobs().tell(dispatcher::submit{std::move(run)});
}

void service_set::keep_running(const service_settings& what, std::int64_t slot,
                               unsigned failures_in_a_row) {
  const auto again = [=, this, &what](std::chrono::milliseconds pause, unsigned failures) {
    threads_.at(deadline_after(pause), [=, this, &what] { keep_running(what, slot, failures); });
  };
  const auto on_end = [=, this, &what, began = deadline_clock::now()](bool has_failed) {
    const auto ended = latest({identity_of(what), slot});
    if (ended->was_dismissed())
      return;
    const auto* how = has_failed ? "failed" : "has ended";
    const auto level = has_failed ? spdlog::level::err : spdlog::level::info;
    if (what.restart == "never" ||
        (what.restart == "on_failure" && !has_failed && !ended->now().is_stopping))
      return spdlog::log(level, "{}{} {}", config_.log_prefix(), ended->title(), how);
    const auto earlier =
        deadline_clock::now() - began >= healthy_run || !has_failed ? 0 : failures_in_a_row;
    const auto pause =
        std::max(what.backoff, std::min<std::chrono::milliseconds>(
                                   what.backoff * (1U << std::min(earlier, 20U)), longest_backoff));
    spdlog::log(level, "{}{} {}; starting it again in {} ms", config_.log_prefix(), ended->title(),
                how, pause.count());
    again(pause, has_failed ? earlier + 1 : 0);
  };
  if (auto run = enter(what, slot, on_end))
    submit(std::move(run));
  else if (!is_stopped_)
    again(pause_for_turn, failures_in_a_row);
}

bool service_set::spawn(const std::string& class_name, std::int64_t slot,
                        const std::shared_ptr<service_run>& parent) {
  auto run =
      enter(for_class(class_name), slot, [parent = std::weak_ptr{parent}](bool /*has_failed*/) {
        if (const auto alive = parent.lock())
          alive->nudge();
      });
  if (run)
    submit(run);
  return run != nullptr;
}

std::shared_ptr<service_run> service_set::adopt(const std::string& class_name) {
  return enter(for_class(class_name), service_run::master, [](bool /*has_failed*/) {});
}

std::shared_ptr<service_run> service_set::find(const std::string& class_name,
                                               std::int64_t slot) const {
  return latest({lower_case(class_name), slot});
}

std::shared_ptr<service_run> service_set::latest(const key& which) const {
  const std::scoped_lock lock{mutex_};
  const auto found = runs_.find(which);
  return found == runs_.end() ? nullptr : found->second;
}

std::vector<service_stats> service_set::stats() const {
  const std::scoped_lock lock{mutex_};
  std::vector<service_stats> all;
  for (const auto& each : config_.services) {
    auto& figures = all.emplace_back(service_stats{each.name, each.replicas});
    for (const auto& [which, run] : runs_)
      if (run->what().origin == each.origin && !run->now().has_ended)
        ++figures.running;
    if (const auto found = failures_.find(each.name); found != failures_.end())
      figures.failures = found->second;
  }
  return all;
}

} // namespace troupe
