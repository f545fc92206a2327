/// Starts one site's scheduled runs. A cron run is a job, pushed in the same step that notes its
/// time in the store, so neither a reload nor a second host repeats it. A run by interval belongs
/// to this host, and goes straight to the threads.
/// Thread: `add` and `stats` on any; the rest on that of `events`.
#pragma once

#include "actors/core/descriptor.hpp"
#include "actors/jobs/queues.hpp"
#include "config/cron.hpp"

#include <list>
#include <mutex>

namespace troupe::jobs {

class scheduler {
public:
  scheduler(const settings& config, queues& all, std::shared_ptr<loop> events);

  /// One that the settings or a `#[Scheduled]` gives, complete. A name that it has is ignored.
  void add(const schedule_settings& wanted);

  /// Only one server at a time may be between these two.
  void start();
  void stop();

  [[nodiscard]] std::vector<schedule_stats> stats() const;

private:
  struct entry {
    entry(const schedule_settings& wanted, loop& events);

    schedule_settings given;
    std::optional<cron> times;
    schedule_stats figures;
    timer next;
    /// Held while a run by interval lasts, so that the next server's waits for it.
    descriptor turn;
  };

  void begin(entry& one);
  void plan_cron(entry& one, moment after);
  void await(entry& one, moment due);
  void fire(entry& one, moment due, bool has_run);
  void plan_interval(entry& one, milliseconds pause);
  void run_interval(entry& one);
  [[nodiscard]] record run_of(const entry& one) const;

  const settings& config_;
  queues& queues_;
  std::shared_ptr<loop> events_;
  bool is_on_ = false;
  /// Held to change the list or any figures, and by other threads to read them.
  mutable std::mutex mutex_;
  std::list<entry> entries_;
};

} // namespace troupe::jobs
