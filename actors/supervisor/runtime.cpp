#include "actors/supervisor/runtime.hpp"

#include "actors/code/decorator_names.hpp"
#include "actors/executors/executor_limits.hpp"
#include "actors/registry/registry.hpp"
#include "actors/remote/store.hpp"
#include "actors/requests/socket_doors.hpp"
#include "actors/sockets/topics.hpp"
#include "actors/supervisor/background.hpp"
#include "actors/supervisor/engine.hpp"
#include "actors/supervisor/supervised_pool.hpp"
#include "actors/tasks/task_pool.hpp"
#include "actors/tracing/exporter.hpp"
#include "actors/tracing/tracer.hpp"

#include <spdlog/spdlog.h>

#include <cstdlib>
#include <future>

namespace troupe {

/// What threads get after the drain deadline, to run their shutdown functions and end.
constexpr auto time_to_unwind = 3s;

/// What a job store that is away gets for taking the outcomes of the last jobs.
constexpr auto time_for_last_verdicts = 2s;

/// The pools, and the supervisor's thread that looks after them.
struct runtime::parts {
  parts(const settings& given, engine& php, std::uint64_t server)
      : config{given}, shared{config.shared, supervisor, server}, code{php.code()},
        requests{role::request,
                 {config.php.queue_capacity, config.php.queue_timeout, true},
                 common,
                 php,
                 supervisor},
        async{role::async, {config.async.queue_capacity}, common, php, supervisor},
        scripts{role::script, {}, common, php, supervisor}, unasked{config, common, php,
                                                                    supervisor} {}

  ~parts() {
    supervise([this] { dismissed = true; });
    thread.join();
    // They call the topics, which end before them.
    for (const auto& each : shared.stores())
      each->stop();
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

  /// For what the workers do not announce. Only a start or an end waits this way.
  void check_until(const std::function<bool()>& done, instant deadline) const {
    for (timer tick{*supervisor}; !done() && deadline_clock::now() < deadline;
         supervisor->run_once())
      tick.set(deadline_after(5ms), [] {});
  }

  /// Says why not.
  std::optional<std::string> boot(supervised_pool& workers, std::size_t size,
                                  const std::function<bool()>& give_up) const {
    workers.boot(size);
    check_until([&] { return workers.has_booted() || (give_up && give_up()); }, never);
    if (!workers.has_booted())
      return "the boot was called off";
    if (!workers.failure())
      workers.open();
    return workers.failure();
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

  bool drain(std::chrono::milliseconds time, const std::function<bool()>& others_use_entries = {}) {
    const auto deadline = deadline_after(time);
    requests.close();
    unasked.stop();

    // Requests may still be feeding the channels. Consumers get the other half for the backlog.
    // An older server's may too. At a renewal nothing ends those, so the entries stay open for
    // them.
    const auto is_needed = [&] { return others_use_entries && others_use_entries(); };
    check_until(
        [&] {
          return requests.jobs().depth() == 0 && requests.waits_only_for_peers() &&
                 (has_wound_down || !is_needed());
        },
        deadline_after(time / 2));
    if (!has_wound_down || !is_needed())
      shared.close_all();

    check_until([&] { return requests.jobs().depth() == 0; }, deadline);
    for (auto& each : unasked.pools)
      each.stop(deadline);
    bool requests_ended = dismiss(requests, deadline);
    for (auto& each : unasked.pools)
      requests_ended = dismiss(each, deadline) && requests_ended;
    check_until([&] { return unasked.is_idle(); }, deadline_after(time_for_last_verdicts));
    check_until([&] { return tasks.stats().in_flight == 0; }, deadline);
    return dismiss(async, deadline) && requests_ended;
  }

  /// Returns what is left of the drain time.
  std::chrono::milliseconds wind_down(const std::function<bool()>& is_hurried,
                                      const std::function<bool()>& is_stopping,
                                      std::chrono::milliseconds time) {
    check_until([&] { return requests.jobs().depth() == 0 || is_hurried(); }, never);
    check_until([&] { return requests.jobs().depth() == 0 || is_stopping(); },
                deadline_after(time));
    requests.wind_down();
    has_wound_down = true;
    check_until([&] { return !requests.has_jobs() || is_hurried(); }, never);
    const auto deadline = deadline_after(time);
    check_until([&] { return requests.is_empty() || is_stopping(); }, deadline);
    return std::max(std::chrono::ceil<std::chrono::milliseconds>(deadline - deadline_clock::now()),
                    0ms);
  }

  const settings& config;
  std::chrono::milliseconds drain_time = config.php.drain_timeout;
  std::shared_ptr<loop> supervisor = std::make_shared<loop>();
  shared::registry shared;
  topics hub{shared};
  socket_doors doors;
  tracing::tracer tracer{config};
  decorator_names decorators;
  script_run script;
  code_cache& code;
  executor_totals executors;
  services common{config,
                  tasks,
                  shared,
                  script,
                  code,
                  executors,
                  unasked.queues,
                  unasked.schedules,
                  unasked.long_running,
                  hub,
                  doors,
                  tracer,
                  decorators};
  supervised_pool requests;
  supervised_pool async;
  supervised_pool scripts;
  task_pool tasks{config.async, async};
  background unasked;

  std::packaged_task<void()> order;
  bool has_wound_down = false;
  bool dismissed = false;
  std::thread thread{[this] { run_supervisor(); }};
};

runtime::runtime(const settings& config, engine& php, std::uint64_t server)
    : parts_{std::make_unique<parts>(config, php, server)} {}

runtime::~runtime() {
  parts_->supervise([this] {
    while (!parts_->drain(0ms))
      spdlog::warn("waiting for a PHP thread that is stuck in a call into C");
  });
}

std::optional<std::string> runtime::start(const std::function<bool()>& give_up) {
  std::optional<std::string> failure;
  // The async workers go first, for the boot tasks.
  parts_->supervise([&] {
    failure = parts_->boot(parts_->async, parts_->config.async.workers, give_up);
    if (!failure)
      failure = parts_->boot(parts_->requests, parts_->config.php.workers, give_up);
    for (auto& each : parts_->unasked.pools)
      if (const auto size = parts_->unasked.size_at_boot(each); !failure && size > 0)
        failure = parts_->boot(each, size, give_up);
  });
  return failure;
}

void runtime::keep_trying() {
  parts_->supervise([this] {
    parts_->async.keep_trying(parts_->config.async.workers);
    parts_->requests.keep_trying(parts_->config.php.workers);
    for (auto& each : parts_->unasked.pools)
      if (const auto size = parts_->unasked.size_at_boot(each); size > 0)
        each.keep_trying(size);
  });
}

void runtime::start_background() {
  parts_->supervise([this] { parts_->unasked.start(); });
}

void runtime::stop_background() {
  parts_->doors.note_reload();
  parts_->supervise([this] { parts_->unasked.stop(); });
}

void runtime::finish_background(const std::function<bool()>& is_hurried) {
  parts_->supervise([&] {
    parts_->check_until([&] { return parts_->unasked.is_idle() || is_hurried(); }, never);
  });
}

void runtime::wind_down(const std::function<bool()>& is_hurried,
                        const std::function<bool()>& is_stopping,
                        std::chrono::milliseconds drain_time) {
  parts_->supervise(
      [&] { parts_->drain_time = parts_->wind_down(is_hurried, is_stopping, drain_time); });
}

int runtime::run_script(const std::vector<std::string>& arguments) {
  parts_->script.arguments = arguments;
  parts_->supervise([this] {
    if (const auto failure = parts_->boot(parts_->async, parts_->config.async.workers, {}))
      throw std::runtime_error{*failure};
    parts_->scripts.boot(1);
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

void runtime::leave_named_channels() {
  parts_->supervise([this] { parts_->requests.replace_boot_work(); });
}

bool runtime::stop(const std::function<bool()>& others_use_entries) {
  bool ended = false;
  parts_->supervise([&] { ended = parts_->drain(parts_->drain_time, others_use_entries); });
  parts_->tracer.flush();
  if (!ended)
    spdlog::error("a PHP thread is stuck in a call into C, and is left behind");
  return ended && !parts_->requests.has_lost_threads() && !parts_->async.has_lost_threads() &&
         std::ranges::none_of(parts_->unasked.pools, &supervised_pool::has_lost_threads);
}

shared::registry& runtime::shared_entries() const noexcept {
  return parts_->shared;
}

topics& runtime::hub() const noexcept {
  return parts_->hub;
}

socket_doors& runtime::doors() const noexcept {
  return parts_->doors;
}

tracing::tracer& runtime::tracer() const noexcept {
  return parts_->tracer;
}

std::vector<std::shared_ptr<worker>> runtime::workers() const {
  std::vector<std::shared_ptr<worker>> all;
  parts_->requests.list_workers(all);
  parts_->async.list_workers(all);
  for (const auto& each : parts_->unasked.pools)
    each.list_workers(all);
  return all;
}

runtime_stats runtime::stats() const {
  runtime_stats all{.requests = parts_->requests.stats(),
                    .async = parts_->async.stats(),
                    .tasks = parts_->tasks.stats(),
                    .executors = parts_->executors.stats(),
                    .opcache = parts_->code.last_report()};
  parts_->unasked.add_to(all);
  const auto& hub = parts_->hub;
  all.sockets = {hub.open_sockets, hub.open_streams, hub.published, hub.slow_clients};
  const auto spans = parts_->tracer.counts();
  all.spans = {spans.exported, spans.dropped, spans.failures};
  return all;
}

} // namespace troupe
