#include "daemon/ops/metrics.hpp"

#include "actors/supervisor/faults.hpp"
#include "daemon/ops/background_metrics.hpp"
#include "daemon/ops/carried_counts.hpp"
#include "daemon/ops/exposition.hpp"
#include "daemon/ops/process_metrics.hpp"
#include "daemon/ops/shared_metrics.hpp"

#include <algorithm>
#include <chrono>
#include <numeric>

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
  out.counters("request_cancelled_total", "Requests that were cut short, by reason.", "reason",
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
  out.counter("dropped_requests_total", "Requests that never reached a worker, for any reason.",
              std::reduce(http.refused.begin(), http.refused.end()));
}

void add_request_workers(exposition& out, const php_settings& php, const pool_stats& pool) {
  out.gauge("queue_depth", "Requests waiting for a worker.", pool.queue_depth);
  out.gauge("queue_capacity", "Requests that may wait for a worker.", php.queue_capacity);
  out.gauge("admission_slots_available", "Free places in the queue.",
            php.queue_capacity - std::min(pool.queue_depth, php.queue_capacity));
  out.counter("admission_wait_wasted_total", "Requests that waited in the queue and never ran.",
              pool.wasted_waits);
  for (const auto* name : {"admission_wait_budget_us", "admission_wait_budget_ceiling_us"})
    out.gauge(name, "Microseconds that a request may wait for a worker; 0 for no limit.",
              std::chrono::microseconds{php.queue_timeout}.count());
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

void add_durations(exposition& out, const char* name, const char* help,
                   std::span<const std::uint64_t> bounds, duration_stats figures) {
  figures.counts.resize(bounds.size() + 1);
  out.histogram(name, help, {bounds.begin(), bounds.end()}, figures.counts, figures.sum_us);
}

void add_requests_run(exposition& out, const site_snapshot& now) {
  const auto& pool = now.runtime.requests;
  const auto* help = "Requests that were cut short, by reason.";
  out.counter("request_cancelled_total", help, pool.totals.timed_out, {{"reason", "timeout"}});
  out.counter("request_cancelled_total", help, pool.totals.cut_by_shutdown,
              {{"reason", "shutdown"}});
  out.counter("abandoned_work_total", "Requests that ran for a client that had left.",
              pool.totals.abandoned);
  out.counter("slow_requests_total", "Requests in the slow log.", pool.totals.slow);
  add_durations(out, "queue_wait_us", "Microseconds that a request waited for a worker.",
                queue_wait_bounds_us, pool.totals.queue_wait);
  add_durations(out, "worker_request_duration_us",
                "Microseconds that a request took on its worker.", handling_bounds_us,
                pool.totals.handling);
  out.gauge("pool_stalled", "1 while more threads are stuck than may be replaced.",
            now.is_stalled());
  for (const auto& [index, count] : pool.long_running)
    out.counter("worker_long_running_total", "Requests that outlasted php.stuck_timeout.", count,
                {{"worker_id", std::to_string(index)}});
  for (const auto& each : pool.each)
    out.gauge("worker_request_age_seconds", "The age of a worker's oldest request.",
              each.request_age_seconds, {{"worker_id", std::to_string(each.index)}});
}

void add_threads(exposition& out, const std::string& role, const pool_stats& pool) {
  // Prometheus sees no increase in a series that starts at 1.
  auto times_stuck = pool.times_stuck;
  for (const auto& each : pool.each)
    for (const auto* kind : {"io", "c_call", "cpu"})
      times_stuck.try_emplace({each.index, kind});
  for (const auto& [which, count] : times_stuck)
    out.counter(
        "worker_stuck_total", "Times that a thread was found stuck.", count,
        {{"pool", role}, {"worker_id", std::to_string(which.first)}, {"kind", which.second}});
  for (const auto cause : fault_names) {
    const auto found = pool.faults.find(std::string{cause});
    out.counter("thread_faults_total", "Threads that crashed, or were stuck past a time limit.",
                found == pool.faults.end() ? 0 : found->second,
                {{"pool", role}, {"cause", std::string{cause}}});
  }
  for (const auto& each : pool.each)
    out.gauge("event_loop_lag_seconds", "How long a thread last kept its other fibers waiting.",
              each.lag_seconds, {{"pool", role}, {"worker", std::to_string(each.index)}});
}

void add_worker_mode(exposition& out, const pool_stats& pool) {
  const auto& counts = pool.totals.handling.counts;
  const auto handled = std::reduce(counts.begin(), counts.end());
  out.counter("worker_requests_handled_total", "Requests that workers have ended.", handled);
  out.counter("worker_soft_resets_total", "The same: each request's state is reset.", handled);
  auto by_reason = pool.recycled_by_reason;
  std::uint64_t recycles = 0;
  for (const auto* reason : {"scheduled", "max_memory", "error"}) {
    recycles += by_reason[reason];
    out.counter("worker_recycles_by_reason_total", "Workers replaced, by reason.",
                by_reason[reason], {{"reason", reason}});
  }
  out.counter("worker_recycles_total", "Workers replaced.", recycles);
  for (const auto& each : pool.each) {
    const exposition::labels with{{"worker", std::to_string(each.index)}};
    out.gauge("worker_memory_bytes", "Its PHP heap after its last request.", each.memory_bytes,
              with);
    out.gauge("worker_uptime_seconds", "The age of its thread.", each.uptime_seconds, with);
    out.gauge("worker_requests_count", "Requests that its thread has begun.", each.jobs_begun,
              with);
    out.gauge("worker_request_fibers_active", "Its requests under way.", each.jobs, with);
  }
}

void add_opcache(exposition& out, const opcache_stats& cache) {
  out.gauge("opcache_enabled", "1 while OPcache is in use.", cache.enabled);
  out.gauge("opcache_full", "1 while OPcache can take no more scripts.", cache.is_full);
  for (const auto& [state, bytes] : {std::pair{"used", cache.used_bytes},
                                     {"free", cache.free_bytes},
                                     {"wasted", cache.wasted_bytes}})
    out.gauge("opcache_memory_bytes", "OPcache's memory, by state.", bytes, {{"state", state}});
  out.gauge("opcache_scripts", "Scripts in OPcache.", cache.scripts);
  out.counter("opcache_hits_total", "Scripts found in OPcache.", cache.hits);
  out.counter("opcache_misses_total", "Scripts that had to be compiled.", cache.misses);
  out.counter("opcache_restarts_total", "Times that OPcache started afresh.", cache.restarts);
}

void add_async_workers(exposition& out, const async_settings& async, const pool_stats& pool) {
  out.gauge("async_workers_current", "Async workers that take work.", pool.workers);
  out.gauge("async_busy_workers", "Async workers with a task under way.", pool.busy);
  out.gauge("async_queue_depth", "Tasks waiting for a worker.", pool.queue_depth);
  out.gauge("async_queue_capacity", "Tasks that may wait for a worker.", async.queue_capacity);
}

void add_tasks(exposition& out, const async_settings& async, const task_stats& tasks) {
  out.counter("async_tasks_dispatched_total", "Tasks accepted.", tasks.dispatched);
  out.counter("async_tasks_completed_total", "Tasks that returned.", tasks.completed);
  out.counter("async_tasks_failed_total", "Tasks that threw or died.", tasks.failed);
  out.counter("async_tasks_cancelled_total", "Tasks cancelled.", tasks.cancelled);
  out.counter("async_tasks_rejected_total", "Tasks refused at a limit.", tasks.rejected);
  out.counter("async_tasks_stranded_total",
              "Tasks still running a second after their cancellation.", tasks.stranded);
  out.counter("async_boot_tasks_failed_total", "Boot tasks that died.", tasks.boot_failed);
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

/// The keeper counts these, through all servers.
void add_keeper(exposition& out, const keeper_counts& counts) {
  out.set_prefix("oxphp_");
  out.counter("reloads_total", "Reloads, by result.", counts.reloads, {{"result", "ok"}});
  out.counter("reloads_total", "Reloads, by result.", counts.failed_reloads,
              {{"result", "failed"}});
  out.counter("servers_lost_total", "Times that the server process ended unasked.",
              counts.servers_lost);
}

void add_site(exposition& out, const site_snapshot& now) {
  const auto& config = *now.config;
  if (!config.name.empty())
    out.counters("site_responses_total", "A site's responses, by class of status.", "status",
                 http_status_labels, now.counts.responses_by_status);
  if (config.http.has_certificate())
    out.gauge(
        "certificate_expiry_timestamp_seconds",
        "When the certificate expires; 0 if there is none yet.",
        now.certificate_expiry.value_or(std::chrono::sys_seconds{}).time_since_epoch().count());
  if (config.http.acme)
    out.counter("acme_failures_total", "Orders for a certificate that failed.", now.acme_failures);
  out.counter("rate_limited_total", "Requests over the rate limit.", now.counts.rate_limited);
  out.counter("php_deny_total", "Requests for a denied path or script.", now.counts.denied);
  add_request_workers(out, config.php, now.runtime.requests);
  add_requests_run(out, now);
  add_threads(out, "request", now.runtime.requests);
  add_threads(out, "async", now.runtime.async);
  if (config.php.worker_mode)
    add_worker_mode(out, now.runtime.requests);
  add_async_workers(out, config.async, now.runtime.async);
  add_tasks(out, config.async, now.runtime.tasks);
  add_executors(out, now.runtime.executors);
  add_threads(out, "background", {.faults = now.runtime.background_faults});
  add_background_metrics(out, now.runtime);
  const auto& open = now.runtime.sockets;
  out.gauge("websockets", "Open WebSockets, Pusher's too.", open.sockets);
  out.gauge("topic_streams", "Event streams that follow topics.", open.streams);
  out.counter("topic_messages_total", "Messages published here.", open.published);
  out.counter("slow_subscribers_total", "Clients disconnected for being too far behind.",
              open.slow_clients);
  const auto& spans = now.runtime.spans;
  out.counter("spans_exported_total", "Spans that the collector took.", spans.exported);
  out.counter("spans_dropped_total", "Spans that it refused, or that found the queue full.",
              spans.dropped);
  out.counter("span_export_failures_total", "Exports that failed.", spans.failed_exports);
  if (now.shared && config.shared.metrics)
    add_shared_metrics(out, config.shared, *now.shared);
}

exposition with_earlier_servers(const snapshot& now) {
  // OxPHP's prefix, so that its dashboards and alerts work.
  exposition out{"oxphp_"};
  out.gauge("uptime_seconds", "Seconds since the daemon started.", now.uptime.count());
  add_http(out, now.http);
  for (const auto& each : now.sites) {
    out.set_site(each.config->name);
    add_site(out, each);
  }
  out.set_site("");
  add_opcache(out, now.sites.front().runtime.opcache);
  add_process_metrics(out, now.keeper.start_time());
  if (now.earlier)
    now.earlier->add_to(out.families());
  return out;
}

} // namespace

std::string render_metrics(const snapshot& now) {
  auto out = with_earlier_servers(now);
  add_keeper(out, now.keeper);
  return out.text();
}

std::string counts_for_successor(const snapshot& now) {
  return carried_counts::pack(with_earlier_servers(now).families());
}

} // namespace troupe
