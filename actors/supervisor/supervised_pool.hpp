/// The workers of one role. Whatever makes a worker retire, its replacement starts at once, while
/// it finishes what it has until the drain deadline.
/// Thread: the supervisor's, except where a section says "any thread".
/// Lifetime: ends once `is_empty`, and after the supervisor's loop has stopped.
#pragma once

#include "actors/core/descriptor.hpp"
#include "actors/core/descriptor_set.hpp"
#include "actors/supervisor/faults.hpp"
#include "actors/workers/stats.hpp"
#include "actors/workers/worker_pool.hpp"

#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <vector>

namespace troupe {

class engine;

class supervised_pool final : public worker_pool, private listener {
public:
  supervised_pool(role kind, queue_limits limits, const services& common, engine& php,
                  std::shared_ptr<loop> supervisor, std::string label = {});

  /// Starts the first workers, which take no job until `open`.
  void boot(std::size_t size);
  [[nodiscard]] bool has_booted() const;

  /// Why one of those did not boot.
  [[nodiscard]] const std::optional<std::string>& failure() const noexcept { return failure_; }

  void open();

  /// In place of `open`, or of `boot` too. Workers that did not boot are tried again and again.
  void keep_trying(std::size_t size);

  /// Another server has taken over. Each worker ends when its work does, and none is replaced.
  void wind_down();

  /// See `coroutine::mark_replaced`.
  void replace_boot_work();

  /// Refuses new jobs, and tells the coroutines that the daemon is shutting down.
  void close();

  /// Retires every worker for good. At `deadline`, what they still run is interrupted.
  void stop(instant deadline);

  [[nodiscard]] bool is_empty() const noexcept { return members_.empty(); }
  [[nodiscard]] bool waits_only_for_peers() const;
  [[nodiscard]] bool has_jobs() const;

  /// Whether a fault has parked any. They never end.
  [[nodiscard]] bool has_lost_threads() const noexcept { return has_lost_threads_; }

  // Any thread.

  [[nodiscard]] pool_stats stats() const;
  void list_workers(std::vector<std::shared_ptr<worker>>& into) const;

  void at(instant when, std::function<void()> action) override;
  void provide(std::size_t size) override;
  void note_work() override;
  void recycle_for_boot_task(const std::shared_ptr<worker>& who,
                             std::function<bool()> was_handled) override;
  void booted(const std::shared_ptr<worker>& who) override;
  void retired(const std::shared_ptr<worker>& who, retirement reason) override;

private:
  enum class phase : std::uint8_t { booting, serving, draining };

  struct member {
    std::shared_ptr<worker> self;
    std::shared_ptr<fault_report> fault;
    phase now = phase::booting;
    std::thread thread{};
    /// As of the probe that it has not read.
    std::chrono::nanoseconds processor_time{};
    bool is_stuck = false;
    /// It is stuck, and too many have been replaced.
    bool holds_up_pool = false;
  };

  void spawn(std::size_t index);
  void admit_jobs();
  void refuse_jobs_if_empty();
  void on_booted(const worker& who);
  void on_retired(const worker& who, retirement reason);
  void on_ended(const worker& who);
  void on_boot_failure(std::size_t index, const std::string& cause);

  // health_check.cpp
  void check_health_later();
  void check_health();
  void report_stuck(member& who, const char* kind, const char* doing);
  void on_stuck_in_c(member& who, deadline_clock::duration span);
  void park_if_overdue(const std::shared_ptr<worker>& who, unsigned polite_tries);

  // lost_threads.cpp
  void watch_for_faults();
  void wake() noexcept override;
  void on_lost(std::list<member>::iterator lost);

  void forget(std::list<member>::iterator ended);
  void interrupt_at(instant deadline, const std::weak_ptr<worker>& whom);
  void interrupt_after_its_jobs(std::chrono::milliseconds pause, const std::weak_ptr<worker>& whom);
  std::list<member>::iterator find(const worker& who);
  [[nodiscard]] std::size_t count(phase wanted) const;
  /// For the log: the role, after the name of any site.
  [[nodiscard]] std::string name() const;

  engine& php_;
  std::shared_ptr<loop> supervisor_;

  descriptor fault_notice_;
  pollfd fault_event_{};
  std::optional<descriptor_set::waiter> fault_watch_;
  bool has_lost_threads_ = false;

  /// For each index, the boots that have failed in a row.
  std::vector<unsigned> failed_boots_;
  std::map<std::size_t, unsigned> boot_task_deaths_;
  std::optional<std::string> failure_;
  bool is_open_ = false;
  std::atomic<bool> is_checking_health_ = false;
  bool unavailable_ = false;
  bool closed_ = false;
  bool stopping_ = false;

  /// Held to change these, and by other threads to read them.
  mutable std::mutex mutex_;
  std::list<member> members_;
  /// The counts, but only those of workers that have ended.
  pool_stats past_;
};

} // namespace troupe
