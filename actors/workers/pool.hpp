/// The workers of one role, and their generations. Whatever makes a worker retire, its
/// replacement starts at once, while it finishes what it has until the drain deadline.
/// Thread: the supervisor's, except where a section says "any thread".
/// Lifetime: ends once `is_empty`, and after the supervisor's loop has stopped.
#pragma once

#include "actors/workers/dispatcher.hpp"
#include "actors/workers/stats.hpp"
#include "actors/workers/worker.hpp"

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

class pool {
public:
  pool(role kind, queue_limits limits, const services& common, engine& php,
       std::shared_ptr<loop> supervisor);

  /// Boots a whole generation, which takes no job until `promote`.
  void audition(std::shared_ptr<const settings> config, std::size_t size);
  [[nodiscard]] bool audition_is_over() const;

  /// Why one of that generation did not boot.
  [[nodiscard]] const std::optional<std::string>& failure() const noexcept {
    return candidates_->failure;
  }

  /// The new generation takes over, and the old one retires for that `reason`.
  void promote(retirement reason);
  void dismiss_candidates();

  /// Whether no older generation takes jobs any more.
  [[nodiscard]] bool has_handed_over() const;

  /// Refuses new jobs, and tells the strands that the daemon is shutting down.
  void close();

  /// Retires every worker for good. At `deadline`, what they still run is interrupted.
  void stop(instant deadline);

  [[nodiscard]] bool is_empty() const noexcept { return members_.empty(); }
  [[nodiscard]] bool waits_only_for_peers() const;

  // Any thread.

  [[nodiscard]] role kind() const noexcept { return kind_; }
  [[nodiscard]] const services& common() const noexcept { return common_; }
  [[nodiscard]] const dispatcher& jobs() const noexcept { return dispatcher_; }
  [[nodiscard]] pool_stats stats() const;

  /// Runs `action` on the supervisor's thread.
  void at(instant when, std::function<void()> action);

  /// A worker has started something, so the patrol must be on.
  void note_work();
  void recycle_for_boot_task(const std::shared_ptr<worker>& who, std::function<bool()> was_handled);

  void booted(const std::shared_ptr<worker>& who);
  void retired(const std::shared_ptr<worker>& who, retirement reason);

private:
  enum class phase : std::uint8_t { booting, serving, draining };

  /// The workers that one reading of the settings has, and their replacements.
  struct generation {
    std::shared_ptr<const settings> config;
    /// For each index, the boots that have failed in a row.
    std::vector<unsigned> failed_boots;
    std::optional<std::string> failure{};
    std::map<std::size_t, unsigned> boot_task_deaths{};
  };
  using lineage = std::shared_ptr<generation>;

  struct member {
    std::shared_ptr<worker> self;
    lineage origin;
    phase now = phase::booting;
    std::thread thread{};
    /// As of the probe that it has not read.
    std::chrono::nanoseconds processor_time{};
    bool is_stuck = false;
    /// It is stuck, and too many have been replaced.
    bool holds_up_pool = false;
  };

  void spawn(const lineage& origin, std::size_t index);
  void retire_all(const lineage& origin, retirement reason);
  void admit_jobs();
  void on_booted(const worker& who);
  void on_retired(const worker& who, retirement reason);
  void on_ended(const worker& who);
  void on_boot_failure(const lineage& origin, std::size_t index, const std::string& cause);

  // pool_patrol.cpp
  void patrol_later();
  void patrol();
  void report_stuck(member& who, const char* kind, const char* doing);
  void on_stuck_in_c(member& who, deadline_clock::duration span);

  void interrupt_at(instant deadline, const std::weak_ptr<worker>& whom);
  void interrupt_after_its_jobs(std::chrono::milliseconds pause, const std::weak_ptr<worker>& whom);
  std::list<member>::iterator find(const worker& who);
  [[nodiscard]] std::size_t count(const lineage& origin, phase wanted) const;
  [[nodiscard]] const char* name() const noexcept;

  role kind_;
  const services& common_;
  engine& php_;
  std::shared_ptr<loop> supervisor_;
  dispatcher dispatcher_;

  lineage candidates_;
  std::atomic<bool> patrolling_ = false;
  bool unavailable_ = false;
  bool closed_ = false;
  bool stopping_ = false;

  /// Held to change these, and by other threads to read them.
  mutable std::mutex mutex_;
  lineage current_;
  std::list<member> members_;
  /// The counts, but only those of workers that have ended.
  pool_stats past_;
};

} // namespace troupe
