#include "daemon/ops/metrics.hpp"

#include "daemon/ops/exposition.hpp"
#include "daemon/ops/shared_metrics.hpp"

#include <algorithm>

namespace troupe {
namespace {

void add_http(exposition& out, const http_stats& http) {
  out.counter("requests_total", "Requests received.", http.requests);
  out.counters("requests_by_method_total", "Requests received, by method.", "method",
               http_method_labels, http.requests_by_method);
  out.counters("responses_by_status_total", "Responses, by class of status.", "status",
               http_status_labels, http.responses_by_status);
  out.counter("request_bytes_total", "Bytes of request bodies.", http.request_bytes);
  out.counter("response_bytes_total", "Bytes of response bodies.", http.response_bytes);
  out.counters("request_cancelled_total", "Requests whose client left before the answer.", "reason",
               std::array{std::string_view{"client_abort"}}, std::array{http.client_aborts});
  out.histogram("request_duration_us",
                "Microseconds from a request's first byte to its answer's last.",
                {http_duration_bounds_us.begin(), http_duration_bounds_us.end()},
                http.duration_buckets, http.duration_sum_us);
  out.gauge("active_connections", "Open client connections.", http.active_connections);
  out.gauge("pending_requests", "Requests received and not yet answered.", http.pending_requests);
  out.counter("accept_stalls_total", "Times that accepting paused at a limit.", http.accept_stalls);
  out.gauge("accept_stalled", "1 while accepting is paused.", http.accept_stalled);
  out.counters("admission_refused_total", "Requests that never reached a worker.", "reason",
               http_refusal_labels, http.refused);
}

void add_request_workers(exposition& out, const php_settings& php, const pool_stats& pool) {
  out.gauge("queue_depth", "Requests waiting for a worker.", pool.queue_depth);
  out.gauge("queue_capacity", "Requests that may wait for a worker.", php.queue_capacity);
  out.gauge("admission_slots_available", "Free places in the queue.",
            php.queue_capacity - std::min(pool.queue_depth, php.queue_capacity));
  out.gauge("workers_current", "Request workers that take work.", pool.workers);
  out.gauge("workers_min", "The configured number of request workers.", php.workers);
  out.gauge("workers_max", "The configured number of request workers.", php.workers);
  out.gauge("busy_workers", "Request workers with a request under way.", pool.busy);
  out.gauge("workers_idle", "Request workers with no request under way.",
            pool.workers - std::min(pool.busy, pool.workers));
  out.counter("workers_spawned_total", "Request worker threads started.", pool.spawned);
  out.counter("workers_retired_total", "Request worker threads retired.", pool.retired);
  if (php.worker_mode)
    out.gauge("worker_mode_enabled", "1 in worker mode, and otherwise absent.", 1);
}

void add_tasks(exposition& out, const async_settings& async, const task_stats& tasks) {
  out.counter("async_tasks_dispatched_total", "Tasks accepted.", tasks.dispatched);
  out.counter("async_tasks_completed_total", "Tasks that returned.", tasks.completed);
  out.counter("async_tasks_failed_total", "Tasks that threw or died.", tasks.failed);
  out.counter("async_tasks_cancelled_total", "Tasks cancelled.", tasks.cancelled);
  out.counter("async_tasks_rejected_total", "Tasks refused at a limit.", tasks.rejected);
  out.counter("async_tasks_stranded_total",
              "Tasks still running a second after their cancellation.", tasks.stranded);
  out.counter("async_output_discarded_bytes_total", "Bytes that tasks printed.",
              tasks.output_discarded_bytes);
  out.gauge("async_tasks_in_flight", "Tasks queued or running.", tasks.in_flight);
  out.gauge("async_tasks_in_flight_limit", "Tasks that may be queued or running.",
            async.in_flight_cap());
}

void add_executors(exposition& out, const std::map<std::string, executor_stats>& executors) {
  for (const auto& [name, each] : executors) {
    const exposition::labels with{{"pool", name}};
    out.gauge("executor_concurrency", "Slots, on all workers.", each.concurrency, with);
    out.gauge("executor_active", "Tasks that have a slot.", each.active, with);
    out.gauge("executor_queued", "Tasks that wait for a slot.", each.queued, with);
    out.counter("executor_finished_total", "Tasks that have ended.", each.finished, with);
    out.counter("executor_rejected_total", "Tasks that met a full queue.", each.rejected, with);
  }
}

} // namespace

std::string render_metrics(const settings& config, const snapshot& now) {
  exposition out;
  out.gauge("uptime_seconds", "Seconds since the daemon started.", now.uptime.count());
  out.counter("reloads_total", "Reloads, by result.", now.reloads, {{"result", "ok"}});
  out.counter("reloads_total", "Reloads, by result.", now.failed_reloads, {{"result", "failed"}});
  add_http(out, now.http);
  out.counter("rate_limited_total", "Requests over the rate limit.", now.site.rate_limited);
  out.counter("php_deny_total", "Requests for a denied script.", now.site.denied);
  add_request_workers(out, config.php, now.crew.requests);
  add_tasks(out, config.async, now.crew.tasks);
  add_executors(out, now.crew.executors);
  if (now.shared && config.shared.metrics)
    add_shared_metrics(out, config.shared, *now.shared);
  return out.text();
}

} // namespace troupe
