/// One PHP thread: an actor pinned to its loop, and the scheduler of its coroutines. Its handlers
/// only mark coroutines ready; PHP runs between them.
/// Thread: its own, except where a section says "any thread".
/// Lifetime: booting -> serving -> draining -> ended. Its pool starts its replacement as soon as it
/// drains.
#pragma once

#include "actors/core/loop.hpp"
#include "actors/core/on_fault.hpp"
#include "actors/dispatch/job_runner.hpp"
#include "actors/workers/coroutine.hpp"
#include "actors/workers/worker_metrics.hpp"
#include "config/settings.hpp"

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace troupe {

namespace shared {
class registry;
}
namespace jobs {
class queues;
class scheduler;
} // namespace jobs
namespace tracing {
class tracer;
}
class code_cache;
class decorator_names;
class service_set;
class socket_doors;
class topics;
class executor_totals;
class supervised_pool;
class task_pool;
class worker_pool;

enum class role : std::uint8_t { request, async, script, job, service };

/// `request`, `async` and so on.
const char* name_of(role kind) noexcept;

enum class retirement : std::uint8_t {
  /// A fatal error left the engine in doubt.
  error,
  stuck,
  scheduled,
  max_memory,
  /// The code on disk or in OPcache has changed.
  stale,
  /// It holds code that clashes with a task's, or may. Nothing is wrong with it, so it drains with
  /// no deadline.
  clash,
  /// Another server has taken over, so nothing here replaces it.
  renewal,
  shutdown,
};

/// `error`, `max_memory` or `scheduled`.
const char* name_of(retirement reason) noexcept;

struct script_run {
  /// The first is the script.
  std::vector<std::string> arguments;
  int exit_status = 1;
};

/// What all workers share.
struct services {
  const settings& config;
  task_pool& tasks;
  shared::registry& shared;
  script_run& script;
  code_cache& code;
  executor_totals& executors;
  jobs::queues& queues;
  jobs::scheduler& schedules;
  service_set& long_running;
  topics& hub;
  socket_doors& doors;
  tracing::tracer& tracer;
  decorator_names& decorators;
};

class worker final : public job_runner, public std::enable_shared_from_this<worker> {
public:
  using job_handler = std::function<void(std::shared_ptr<job>)>;

  worker(worker_pool& pool, std::size_t index);

  [[nodiscard]] role kind() const noexcept;
  /// Whether each HTTP request is a whole engine request.
  [[nodiscard]] bool is_classic() const noexcept {
    return kind() == role::request && !common_.config.php.worker_mode;
  }
  /// Whether many requests or tasks run within one engine request.
  [[nodiscard]] bool is_shared_by_requests() const noexcept {
    return !runs_one_script() && !is_classic();
  }
  /// Whether each engine request is a script that answers no client, as on the command line.
  [[nodiscard]] bool runs_one_script() const noexcept {
    return kind() == role::script || kind() == role::service;
  }
  /// From 0. A replacement has the index of the worker that it replaces.
  [[nodiscard]] std::size_t index() const noexcept { return index_; }
  [[nodiscard]] const services& common() const noexcept { return common_; }
  [[nodiscard]] worker_pool& pool() const noexcept { return pool_; }
  [[nodiscard]] loop& events() const noexcept { return *loop_; }

  /// True until `serve`.
  [[nodiscard]] bool is_booting() const noexcept { return !booted_; }
  [[nodiscard]] std::optional<retirement> retired_for() const noexcept { return retired_; }
  /// True once the daemon has begun to shut down.
  [[nodiscard]] bool is_closing() const noexcept { return closing_; }

  /// Reports the boot as done, and gives jobs to `start`, at most `capacity` at once. Each lasts
  /// until `end_job`. Returns when the worker has retired and its last job has ended.
  void serve(std::size_t capacity, const job_handler& start);
  void end_job() noexcept { jobs_.store(jobs() - 1, std::memory_order_relaxed); }

  /// `end_job`, with the counts for the metrics.
  void end_request(instant began, interruption cut_by, bool lost_client) noexcept;

  /// Work that its own coroutines start on this thread. It takes none of the capacity, but the
  /// worker does not end under it.
  void begin_side_job();
  void end_side_job() noexcept { side_jobs_.store(side_jobs_ - 1, std::memory_order_relaxed); }
  [[nodiscard]] bool has_side_jobs() const noexcept { return side_jobs_ > 0; }

  /// A request that has become a socket's handler is such a job.
  void begin_socket() {
    ++sockets_;
    begin_side_job();
  }
  void end_socket() noexcept {
    --sockets_;
    end_side_job();
  }

  /// As the drain deadline does.
  void interrupt_others(const coroutine& spared);

  /// The size of its PHP heap after a request. Past `php.max_memory_mib`, it retires.
  void report_memory(std::size_t bytes);

  /// Says why the thread will end without calling `serve`.
  void fail(std::string cause) { failure_ = std::move(cause); }

  /// For the script role: its file and arguments, and how it ended.
  [[nodiscard]] script_run& script() const noexcept { return common().script; }

  /// Takes no more jobs, and has the pool replace it. Only the first call counts.
  void retire(retirement reason);

  /// `action` runs just before `serve` returns.
  void when_drained(std::function<void()> action) { when_drained_.push_back(std::move(action)); }

  /// The oldest first.
  [[nodiscard]] hooked_list<coroutine, alive_tag>& coroutines() noexcept { return coroutines_; }

  /// Queues the coroutine's `resume`.
  void make_ready(coroutine& woken) noexcept;

  /// Resumes the coroutines that are ready. With none, waits for the loop.
  void run_once();

  /// A thread that computes reads no mailbox. `request_poll` asks it to poll its loop soon, and is
  /// called on any thread. Give an empty one before what it refers to ends.
  void on_poll_request(std::function<void()> request_poll) {
    loop_->on_poll_request(std::move(request_poll));
  }

  /// Asks the thread to poll no later than `when`.
  void request_poll_at(instant when);

  // Any thread.

  /// Runs `handler` on the worker's thread, even while PHP computes there.
  template <class Handler>
  void post_urgent(Handler handler) {
    loop_->post_urgent(
        [self = shared_from_this(), handler = std::move(handler)]() mutable { handler(); });
  }

  /// Has it recycled soon, unless `was_handled` says that the application has seen the failure.
  void boot_task_died(std::function<bool()> was_handled);

  void assign(std::shared_ptr<job> work) override;

  [[nodiscard]] std::uint64_t jobs_begun() const noexcept { return jobs_begun_; }
  [[nodiscard]] worker_metrics& metrics() noexcept { return metrics_; }
  [[nodiscard]] std::chrono::system_clock::time_point started_at() const noexcept {
    return started_at_;
  }
  [[nodiscard]] bool waits_only_for_peers() const noexcept {
    return peer_waits_ >= jobs() + side_jobs_;
  }

private:
  friend class supervised_pool;
  friend class coroutine;

  void add(coroutine& begun);
  void count_peer_wait(int change) noexcept;
  void offer();
  void retract_offer() noexcept;
  void run_ready();
  void on_probe();
  void note_return_to_loop() noexcept;
  void replace_boot_work();
  void announce_shutdown();
  void warn_of_deadline();
  void interrupt_all();
  [[nodiscard]] bool has_work_beyond_boot();

  /// On another thread, after its own has faulted: does for it what its end would have done.
  void clean_up_after_fault();

  worker_pool& pool_;
  std::size_t index_;
  const services& common_;
  std::shared_ptr<loop> loop_ = std::make_shared<loop>();

  bool booted_ = false;
  /// False until all of the pool's first workers have booted.
  bool admitted_ = false;
  bool serving_ = false;
  bool closing_ = false;
  std::optional<retirement> retired_;
  std::chrono::system_clock::time_point started_at_ = std::chrono::system_clock::now();
  std::string failure_;
  std::vector<std::function<void()>> when_drained_;

  hooked_list<coroutine, alive_tag> coroutines_;
  hooked_list<coroutine, ready_tag> ready_;
  std::atomic<std::uint64_t> jobs_begun_ = 0;
  worker_metrics metrics_;
  std::atomic<std::size_t> side_jobs_ = 0;
  std::atomic<std::size_t> peer_waits_ = 0;

  /// From `offer` until the offer is retracted or its job has come.
  bool offered_ = false;
  /// The dispatcher writes it, and then sets the flag.
  std::shared_ptr<job> on_its_way_;
  std::atomic<bool> is_job_on_its_way_ = false;
  std::shared_ptr<job> assigned_;
  fault_cleanup::list fault_cleanups_;

  instant next_poll_request_ = never;
};

} // namespace troupe
