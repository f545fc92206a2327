#include "daemon/ops/background_metrics.hpp"

#include "actors/jobs/record.hpp"

namespace troupe {

void add_background_metrics(exposition& out, const runtime_stats& now) {
  for (const auto& each : now.queues) {
    const exposition::labels with{{"queue", each.name}};
    for (std::size_t state = 0; state < each.jobs.size(); ++state)
      out.gauge("jobs", "Jobs in the store, by state.", each.jobs[state],
                {{"queue", each.name}, {"state", std::string{jobs::state_names[state]}}});
    out.gauge("jobs_oldest_age_seconds", "How long the oldest job that is due has waited.",
              each.oldest_seconds, with);
    out.gauge("jobs_concurrency", "Jobs that this daemon may run at once.", each.concurrency, with);
    out.gauge("jobs_store_up", "1 while the store answers.", each.is_store_up, with);
    out.counter("jobs_pushed_total", "Jobs pushed.", each.pushed, with);
    out.counter("jobs_done_total", "Attempts that succeeded.", each.done, with);
    out.counter("jobs_failed_total", "Attempts that failed.", each.failed, with);
    out.counter("jobs_buried_total", "Jobs that became dead letters.", each.buried, with);
  }
  for (const auto& each : now.schedules) {
    const exposition::labels with{{"schedule", each.name}};
    if (each.next_run > 0)
      out.gauge("schedule_next_run_timestamp_seconds",
                "When the next run is due. It is past if that is late.", each.next_run, with);
    out.counter("schedule_runs_total", "Runs that this daemon has started.", each.runs, with);
    out.counter("schedule_skipped_total", "Times that a cron run was missed, or met the last.",
                each.skipped, with);
  }
  for (const auto& each : now.services) {
    const exposition::labels with{{"service", each.name}};
    out.gauge("service_replicas", "Replicas in the settings.", each.replicas, with);
    out.gauge("service_running", "Replicas that are running.", each.running, with);
    out.counter("service_failures_total", "Runs that failed.", each.failures, with);
  }
}

} // namespace troupe
