#include "actors/supervisor/background.hpp"

#include "config/background.hpp"

namespace troupe {
namespace {

/// The consumers and the set of services keep their own bounds.
constexpr queue_limits unbounded{std::numeric_limits<std::size_t>::max()};

} // namespace

background::background(const settings& config, const services& common, engine& php,
                       const std::shared_ptr<loop>& supervisor)
    : queues{config, supervisor,
             [&](const queue_settings& each) -> worker_pool& {
               return pools.emplace_back(role::job, unbounded, common, php, supervisor, each.name);
             }},
      schedules{config, queues, supervisor},
      long_running{config, pools.emplace_back(role::service, unbounded, common, php, supervisor)} {}

std::size_t background::size_at_boot(const supervised_pool& pool) {
  const auto* const runner = queues.find(pool.label());
  const bool has_schedules =
      pool.label() == schedules_queue && !pool.common().config.schedules.empty();
  return runner && (runner->queue().is_named || has_schedules) ? runner->queue().concurrency : 0;
}

void background::start() {
  queues.consume(true);
  schedules.start();
  long_running.start();
}

void background::stop() {
  schedules.stop();
  queues.consume(false);
  long_running.stop();
}

bool background::is_idle() const {
  return queues.is_idle() && std::ranges::none_of(pools, &supervised_pool::has_jobs);
}

void background::add_to(runtime_stats& all) const {
  all.queues = queues.stats();
  all.schedules = schedules.stats();
  all.services = long_running.stats();
  for (const auto& each : pools)
    for (const auto& [cause, count] : each.stats().faults)
      all.background_faults[cause] += count;
}

} // namespace troupe
