/// The part of a runtime that no request drives: queues, schedules and services, and their pools.
/// Thread: the supervisor's, but `add_to` on any.
/// Lifetime: it ends after the supervisor's loop has stopped.
#pragma once

#include "actors/jobs/scheduler.hpp"
#include "actors/services/service_set.hpp"
#include "actors/supervisor/supervised_pool.hpp"

#include <list>

namespace troupe {

struct background {
  background(const settings& config, const services& common, engine& php,
             const std::shared_ptr<loop>& supervisor);

  /// How many threads a pool must have booted before the server may start.
  [[nodiscard]] std::size_t size_at_boot(const supervised_pool& pool);

  void start();

  /// Takes on nothing more, and asks the services to end.
  void stop();

  /// Whether all that was under way has ended, and the store knows.
  [[nodiscard]] bool is_idle() const;

  void add_to(runtime_stats& all) const;

  std::list<supervised_pool> pools;
  jobs::queues queues;
  jobs::scheduler schedules;
  service_set long_running;
};

} // namespace troupe
