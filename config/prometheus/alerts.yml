# Troupe's alerts. Each `action` says what to do. The thresholds suit an ordinary site: tune them,
# and run `promtool test rules alerts_test.yml`.

groups:
  - name: troupe
    rules:
      - alert: TroupeDown
        expr: up{job="troupe"} == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} does not answer scrapes"
          action: Read `journalctl -u troupe`, and check that Prometheus can reach internal.listen.

      - alert: TroupeRestarting
        expr: changes(process_start_time_seconds{job="troupe"}[30m]) > 2
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has restarted three times in half an hour"
          action: Look in the journal for a failed start or the watchdog. Deploy with a reload.

      - alert: TroupeThreadFaulted
        expr: increase(oxphp_thread_faults_total[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }}{{ with $labels.site }} ({{ . }}){{ end }} lost a {{ $labels.pool }} thread ({{ $labels.cause }})"
          action: Find "crashed with" or "stuck in native code" in the log, and look at the call on the line that it names.

      - alert: TroupeServerLost
        expr: increase(oxphp_servers_lost_total[15m]) > 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} lost its server process, with its connections and Shared entries"
          action: Find "the server process" in the log, and look in the kernel's for the out-of-memory killer.

      - alert: TroupeNoWorkers
        expr: oxphp_workers_current == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }}{{ with $labels.site }} ({{ . }}){{ end }} has no request worker"
          action: Find "did not boot" in the log, and mend the entry script or what it connects to.

      - alert: TroupeStalled
        expr: oxphp_pool_stalled == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }}{{ with $labels.site }} ({{ . }}){{ end }} has more stuck threads than it may replace"
          action: Reload the daemon, then give the call that hangs a timeout.

      - alert: TroupeReloadFailed
        expr: increase(oxphp_reloads_total{result="failed"}[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} failed to reload, and kept its old code"
          action: Find "reload failed" in the log, mend what it names, and reload again.

      - alert: TroupeServerErrors
        expr: |
          sum without (status) (rate(oxphp_responses_by_status_total{status="5xx"}[5m]))
            / sum without (status) (rate(oxphp_responses_by_status_total[5m])) > 0.05
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} answers over 5% of requests with 5xx"
          action: Read PHP's errors in the log. If they began with a release, roll it back and reload.

      - alert: TroupeSlowResponses
        expr: histogram_quantile(0.95, rate(oxphp_request_duration_us_bucket[5m])) >= 1e6
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} takes over a second for 5% of requests"
          action: Set php.slow_log_after to see where they wait. Long streams count too.

      - alert: TroupeRequestsQueue
        expr: histogram_quantile(0.95, rate(oxphp_queue_wait_us_bucket[5m])) > 1e5
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }}{{ with $labels.site }} ({{ . }}){{ end }} keeps 5% of requests waiting over 100 ms for a worker"
          action: With processor time to spare, raise php.workers or turn on php.hooks. Otherwise add a machine.

      - alert: TroupeOverloaded
        expr: |
          sum without (reason) (
            rate(oxphp_admission_refused_total{reason=~"queue_full|wait_timeout"}[2m])
          ) > 0
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} turns requests away with 529"
          action: Look for a slow database or service behind it. If there is none, add workers or machines.

      - alert: TroupeAcceptPaused
        expr: oxphp_accept_stalled == 1 or increase(oxphp_accept_stalls_total[2m]) > 0
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} keeps new connections waiting"
          action: Raise http.max_connections or the limit on open files, or shorten http.keep_alive_timeout.

      - alert: TroupeOpenFiles
        expr: process_open_fds{job="troupe"} / process_max_fds{job="troupe"} > 0.8
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has used 80% of its limit on open files"
          action: Raise LimitNOFILE. If the count only grows, find what the application leaves open.

      - alert: TroupeThreadStuck
        expr: sum without (worker_id) (increase(oxphp_worker_stuck_total[10m])) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }}{{ with $labels.site }} ({{ . }}){{ end }} had a {{ $labels.pool }} thread stuck ({{ $labels.kind }})"
          action: The log names its request. Give the call or loop in it a timeout.

      - alert: TroupeEventLoopLag
        expr: |
          max without (worker, pool) (avg_over_time(oxphp_event_loop_lag_seconds{pool="request"}[5m])) > 0.25
            and oxphp_worker_mode_enabled
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }}{{ with $labels.site }} ({{ . }}){{ end }} has a worker whose requests hold each other up"
          action: Turn on php.hooks for blocking I/O, and move long computing into oxphp_async().

      - alert: TroupeWorkersDying
        expr: increase(oxphp_worker_recycles_by_reason_total{reason="error"}[10m]) > 3
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }}{{ with $labels.site }} ({{ . }}){{ end }} keeps replacing workers after errors"
          action: Find the fatal errors in the log, before each "replacing request worker".

      - alert: TroupeOpcacheFull
        expr: oxphp_opcache_full == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has no room in OPcache"
          action: Raise opcache.memory_consumption or opcache.max_accelerated_files, and restart.

      - alert: TroupeTasksRejected
        expr: rate(oxphp_async_tasks_rejected_total[2m]) > 0
        for: 3m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }}{{ with $labels.site }} ({{ . }}){{ end }} refuses tasks"
          action: Raise async.workers, async.max_fibers or async.queue_capacity, or dispatch fewer at once.

      - alert: TroupeTasksFailing
        expr: |
          rate(oxphp_async_tasks_failed_total[5m]) / rate(oxphp_async_tasks_dispatched_total[5m]) > 0.05
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }}{{ with $labels.site }} ({{ . }}){{ end }} has over 5% of its tasks fail"
          action: Read the exceptions where the tasks are awaited. Those that nobody awaits are in the log.

      - alert: TroupeBootTaskDied
        expr: increase(oxphp_async_boot_tasks_failed_total[10m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }}{{ with $labels.site }} ({{ . }}){{ end }} lost a task that it started at boot"
          action: Find its exception in the log, and catch it inside the task's loop.

      - alert: TroupeExecutorFull
        expr: rate(oxphp_executor_rejected_total[2m]) > 0
        for: 3m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }}{{ with $labels.site }} ({{ . }}){{ end }} has filled the queue of the executor {{ $labels.pool }}"
          action: Raise its concurrency or its queue, or find what has slowed its tasks.

      - alert: TroupeChannelBacklog
        expr: oxphp_shared_channel_count / oxphp_shared_channel_capacity > 0.9
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }}{{ with $labels.site }} ({{ . }}){{ end }} has a channel over 90% full (id {{ $labels.channel_id }} {{ $labels.name }})"
          action: Check that its consumers run. If they do, add more of them.

      - alert: TroupeChannelItemsLost
        expr: increase(oxphp_shared_channel_items_lost_total[10m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }}{{ with $labels.site }} ({{ . }}){{ end }} ended a channel that still held items"
          action: Find the channel in the log. Give it a Registry key, or consumers that finish within php.drain_timeout.

      - alert: TroupeSharedStateFull
        expr: oxphp_shared_capacity_saturation > 0.9
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }}{{ with $labels.site }} ({{ . }}){{ end }} has used 90% of shared.max_{{ $labels.kind }}"
          action: See what has grown at /__ox_shared/summary, and bound it or raise that setting.

      - alert: TroupeStoreDown
        expr: oxphp_shared_store_up == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }}{{ with $labels.site }} ({{ . }}){{ end }} cannot reach the Redis that keeps {{ $labels.store }}"
          action: Read the cause in the log, and bring Redis back. The daemon reconnects by itself.

      - alert: TroupeCertificateExpiring
        expr: oxphp_certificate_expiry_timestamp_seconds - time() < 10 * 86400
        for: 15m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }}{{ with $labels.site }} ({{ . }}){{ end }} has no certificate that lasts ten more days"
          action: With http.acme, find "no certificate for" in the log. Otherwise renew the files, and reload.

      - alert: TroupeCertificateOrdersFailing
        expr: increase(oxphp_acme_failures_total[3h]) > 1.5
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }}{{ with $labels.site }} ({{ . }}){{ end }} keeps failing to get a certificate"
          action: Find "no certificate for" in the log. Check that each host leads to this daemon on port 80.

      - alert: TroupeSiteErrors
        expr: |
          sum without (status) (rate(oxphp_site_responses_total{status="5xx"}[5m]))
            / sum without (status) (rate(oxphp_site_responses_total[5m])) > 0.05
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }}{{ with $labels.site }} ({{ . }}){{ end }} answers over 5% of one site's requests with 5xx"
          action: Read that site's errors in the log. If they began with a release, roll it back and reload.

      - alert: TroupeJobsWaiting
        expr: oxphp_jobs_oldest_age_seconds > 300
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }}{{ with $labels.site }} ({{ . }}){{ end }} has a job that has waited over 5 minutes in the queue {{ $labels.queue }}"
          action: Look in the log for job workers that do not boot. If they run, raise the queue's concurrency.

      - alert: TroupeJobBacklog
        expr: oxphp_jobs{state="ready"} > 10000 and delta(oxphp_jobs{state="ready"}[5m]) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }}{{ with $labels.site }} ({{ . }}){{ end }} has over 10,000 jobs ready in the queue {{ $labels.queue }}, and rising"
          action: Raise the queue's concurrency, or find what pushes so many with troupe jobs list.

      - alert: TroupeJobsFailing
        expr: |
          rate(oxphp_jobs_failed_total[5m])
            > 0.1 * (rate(oxphp_jobs_failed_total[5m]) + rate(oxphp_jobs_done_total[5m]))
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }}{{ with $labels.site }} ({{ . }}){{ end }} has over 10% of attempts fail in the queue {{ $labels.queue }}"
          action: Read their exceptions in the log, before the jobs run out of attempts.

      - alert: TroupeJobsDead
        expr: increase(oxphp_jobs_buried_total[10m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }}{{ with $labels.site }} ({{ . }}){{ end }} has new dead letters in the queue {{ $labels.queue }}"
          action: Read them with troupe jobs list --state dead. Mend the cause, and then troupe jobs retry --all.

      - alert: TroupeJobStoreDown
        expr: min without (queue) (oxphp_jobs_store_up) == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }}{{ with $labels.site }} ({{ . }}){{ end }} cannot use its job store"
          action: Read the cause in the log, and free the disk or bring Redis back. The daemon recovers by itself.

      - alert: TroupeScheduleLate
        expr: time() - oxphp_schedule_next_run_timestamp_seconds > 60
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }}{{ with $labels.site }} ({{ . }}){{ end }} is late with the schedule {{ $labels.schedule }}"
          action: Check that the job store is up, and that the last run has ended.

      - alert: TroupeScheduleSkipped
        expr: increase(oxphp_schedule_skipped_total[10m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }}{{ with $labels.site }} ({{ . }}){{ end }} has skipped a run of the schedule {{ $labels.schedule }}"
          action: The log says whether it was missed or met the last run. Raise its catch_up, or run it less often.

      - alert: TroupeServiceDown
        expr: oxphp_service_running < oxphp_service_replicas and increase(oxphp_service_failures_total[1h]) > 0
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }}{{ with $labels.site }} ({{ . }}){{ end }} has a replica of the service {{ $labels.service }} down"
          action: Read why it ended in the log. Mend that, and reload.
