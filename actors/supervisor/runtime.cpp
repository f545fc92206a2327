#include "actors/supervisor/runtime.hpp"

#include "actors/code/code_cache.hpp"
#include "actors/executors/executor_limits.hpp"
#include "actors/registry/registry.hpp"
#include "actors/supervisor/supervised_pool.hpp"
#include "actors/tasks/task_pool.hpp"

#include <spdlog/spdlog.h>

#include <cstdlib>
#include <future>

namespace troupe {

/// A reload gives up on new code that has not booted by then.
constexpr auto longest_boot = 120s;

/// What threads get after the drain deadline, to run their shutdown functions and end.
constexpr auto time_to_unwind = 3s;

/// The pools, and the supervisor's thread that looks after them.
struct runtime::parts {
  parts(const settings& given, engine& php)
      : config{given}, shared{config.shared, supervisor}, requests{role::request,
                                                                   {config.php.queue_capacity,
                                                                    config.php.queue_timeout, true},
                                                                   common,
                                                                   php,
                                                                   supervisor},
        async{role::async, {config.async.queue_capacity}, common, php, supervisor},
        scripts{role::script, {}, common, php, supervisor} {}

  ~parts() {
    supervise([this] { dismissed = true; });
    thread.join();
  }

  /// Runs `work` on the supervisor's thread, outside any handler so that it can run the loop.
  void supervise(std::function<void()> work) {
    std::packaged_task<void()> call{std::move(work)};
    auto done = call.get_future();
    supervisor->post([this, &call] { order = std::move(call); });
    done.get();
  }

  void run_supervisor() {
    pthread_setname_np(pthread_self(), "supervisor");
    loop::make_current(supervisor);
    while (!dismissed) {
      supervisor->run_once();
      if (order.valid())
        std::exchange(order, {})();
    }
  }

  void run_until(const std::function<bool()>& done) const {
    while (!done())
      supervisor->run_once();
  }

  /// For what the workers do not announce. Only a reload or a shutdown waits this way.
  void check_until(const std::function<bool()>& done, instant deadline) const {
    for (timer tick{*supervisor}; !done() && deadline_clock::now() < deadline;
         supervisor->run_once())
      tick.set(deadline_after(5ms), [] {});
  }

  /// Boots a generation and promotes it, or says why not.
  std::optional<std::string> boot(supervised_pool& workers,
                                  const std::shared_ptr<const settings>& wanted,
                                  const std::function<bool()>& give_up = {}) const {
    const bool is_async = workers.kind() == role::async;
    workers.boot_generation(wanted, is_async ? wanted->async.workers : wanted->php.workers);
    if (give_up)
      check_until([&] { return workers.has_booted() || give_up(); }, deadline_after(longest_boot));
    else
      run_until([&] { return workers.has_booted(); });

    auto failure = workers.has_booted() ? workers.failure() : "the boot has not finished";
    if (failure)
      workers.dismiss_candidates();
    else
      workers.promote(is_async ? retirement::clash : retirement::stale);
    // One that does not answer is inside a long call, and takes no job either.
    check_until([&] { return workers.has_handed_over(); }, deadline_after(1s));
    return failure;
  }

  // The async workers go first, so that the new boot tasks start on new threads. The old ones have
  // no deadline, since they hold the boot tasks of request workers that may have to serve on.
  std::optional<std::string> renew(const std::shared_ptr<const settings>& wanted,
                                   const std::function<bool()>& give_up = {}) {
    if (auto failure = boot(async, wanted, give_up))
      return failure;
    auto failure = boot(requests, wanted, give_up);
    if (!failure)
      current = wanted;
    else if (wanted != current)
      boot(async, current);
    return failure;
  }

  /// False if a thread is stuck.
  bool dismiss(supervised_pool& workers, instant deadline) const {
    workers.stop(deadline);
    timer give_up{*supervisor};
    bool gave_up = false;
    give_up.set(std::max(deadline, deadline_clock::now()) + time_to_unwind,
                [&] { gave_up = true; });
    run_until([&] { return workers.is_empty() || gave_up; });
    workers.jobs().flush();
    return workers.is_empty();
  }

  bool drain(std::chrono::milliseconds time) {
    const auto deadline = deadline_after(time);
    requests.close();

    // Requests may still be feeding the channels. Consumers get the other half for the backlog.
    check_until([&] { return requests.jobs().depth() == 0 && requests.waits_only_for_peers(); },
                deadline_after(time / 2));
    shared.close_all();

    check_until([&] { return requests.jobs().depth() == 0; }, deadline);
    const bool requests_ended = dismiss(requests, deadline);
    check_until([&] { return tasks.stats().in_flight == 0; }, deadline);
    return dismiss(async, deadline) && requests_ended;
  }

  const settings& config;
  std::shared_ptr<const settings> current = std::make_shared<settings>(config);
  std::shared_ptr<loop> supervisor = std::make_shared<loop>();
  shared::registry shared;
  script_run script;
  code_cache code{
      [this](instant when, std::function<void()> action) { async.at(when, std::move(action)); }};
  executor_totals executors;
  services common{config, tasks, shared, script, code, executors};
  supervised_pool requests;
  supervised_pool async;
  supervised_pool scripts;
  task_pool tasks{config.async, async};

  std::packaged_task<void()> order;
  bool dismissed = false;
  std::thread thread{[this] { run_supervisor(); }};
};

runtime::runtime(const settings& config, engine& php)
    : parts_{std::make_unique<parts>(config, php)} {}

runtime::~runtime() {
  parts_->supervise([this] {
    while (!parts_->drain(0ms))
      spdlog::warn("waiting for a PHP thread that is stuck in a call into C");
  });
}

std::optional<std::string> runtime::start() {
  std::optional<std::string> failure;
  parts_->supervise([&] { failure = parts_->renew(parts_->current); });
  return failure;
}

std::optional<std::string> runtime::reload(const std::shared_ptr<const settings>& config,
                                           const std::function<bool()>& give_up) {
  std::optional<std::string> failure;
  parts_->code.mark_stale();
  parts_->supervise([&] { failure = parts_->renew(config, give_up); });
  return failure;
}

int runtime::run_script(const std::vector<std::string>& arguments) {
  parts_->script.arguments = arguments;
  parts_->supervise([this] {
    if (const auto failure = parts_->boot(parts_->async, parts_->current))
      throw std::runtime_error{*failure};
    parts_->scripts.boot_generation(parts_->current, 1);
    parts_->run_until([this] { return parts_->scripts.is_empty(); });
  });
  if (!stop())
    std::quick_exit(parts_->script.exit_status);
  return parts_->script.exit_status;
}

void runtime::submit(std::shared_ptr<exchange> request) {
  parts_->requests.jobs().tell(dispatcher::submit{std::move(request)});
}

void runtime::withdraw(std::shared_ptr<exchange> request) {
  parts_->requests.jobs().tell(dispatcher::withdraw{std::move(request)});
}

bool runtime::stop() {
  bool ended = false;
  parts_->supervise([&] { ended = parts_->drain(parts_->current->php.drain_timeout); });
  if (!ended)
    spdlog::error("a PHP thread is stuck in a call into C, and is left behind");
  return ended;
}

const shared::registry& runtime::shared_entries() const noexcept {
  return parts_->shared;
}

runtime_stats runtime::stats() const {
  return {.requests = parts_->requests.stats(),
          .async = parts_->async.stats(),
          .tasks = parts_->tasks.stats(),
          .executors = parts_->executors.stats(),
          .opcache = parts_->code.last_report()};
}

} // namespace troupe
