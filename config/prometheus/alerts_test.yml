# For `promtool test rules`. In each test the instance `bad` fires one alert, and not too early,
# while `good` comes close and stays quiet. There is a sample each minute.

rule_files:
  - alerts.yml

tests:
  - name: TroupeDown
    interval: 1m
    input_series:
      - series: up{instance="bad",job="troupe"}
        values: 0x20
      - series: up{instance="good",job="troupe"}
        values: 1 1 1 0 1x16
    promql_expr_test:
      - expr: &firing count by (alertname, instance) (ALERTS{alertstate="firing"})
        eval_time: 0m
        exp_samples: []
      - expr: *firing
        eval_time: 2m
        exp_samples: [{labels: '{alertname="TroupeDown",instance="bad"}', value: 1}]

  - name: TroupeRestarting
    interval: 1m
    input_series:
      - series: process_start_time_seconds{instance="bad",job="troupe"}
        values: 0+60x20
      - series: process_start_time_seconds{instance="good",job="troupe"}
        values: 0 60 120x18
    promql_expr_test:
      - expr: *firing
        eval_time: 2m
        exp_samples: []
      - expr: *firing
        eval_time: 5m
        exp_samples: [{labels: '{alertname="TroupeRestarting",instance="bad"}', value: 1}]

  - name: TroupeThreadFaulted
    interval: 1m
    input_series:
      - series: oxphp_thread_faults_total{instance="bad",pool="request",cause="SIGSEGV"}
        values: 0 0 1x18
      - series: oxphp_thread_faults_total{instance="good",pool="request",cause="SIGSEGV"}
        values: 4x20
    promql_expr_test:
      - expr: *firing
        eval_time: 1m
        exp_samples: []
      - expr: *firing
        eval_time: 3m
        exp_samples: [{labels: '{alertname="TroupeThreadFaulted",instance="bad"}', value: 1}]

  - name: TroupeServerLost
    interval: 1m
    input_series:
      - series: oxphp_servers_lost_total{instance="bad"}
        values: 0 0 1x18
      - series: oxphp_servers_lost_total{instance="good"}
        values: 4x20
    promql_expr_test:
      - expr: *firing
        eval_time: 1m
        exp_samples: []
      - expr: *firing
        eval_time: 3m
        exp_samples: [{labels: '{alertname="TroupeServerLost",instance="bad"}', value: 1}]

  - name: TroupeNoWorkers
    interval: 1m
    input_series:
      - series: oxphp_workers_current{instance="bad"}
        values: 0x20
      - series: oxphp_workers_current{instance="good"}
        values: 1x20
    promql_expr_test:
      - expr: *firing
        eval_time: 0m
        exp_samples: []
      - expr: *firing
        eval_time: 2m
        exp_samples: [{labels: '{alertname="TroupeNoWorkers",instance="bad"}', value: 1}]

  - name: TroupeStalled
    interval: 1m
    input_series:
      - series: oxphp_pool_stalled{instance="bad"}
        values: 1x20
      - series: oxphp_pool_stalled{instance="good"}
        values: 0x20
    promql_expr_test:
      - expr: *firing
        eval_time: 0m
        exp_samples: []
      - expr: *firing
        eval_time: 2m
        exp_samples: [{labels: '{alertname="TroupeStalled",instance="bad"}', value: 1}]

  - name: TroupeReloadFailed
    interval: 1m
    input_series:
      - series: oxphp_reloads_total{instance="bad",result="failed"}
        values: 0 0 1x18
      - series: oxphp_reloads_total{instance="good",result="failed"}
        values: 4x20
      - series: oxphp_reloads_total{instance="bad",result="ok"}
        values: 0x20
      - series: oxphp_reloads_total{instance="good",result="ok"}
        values: 0+1x20
    promql_expr_test:
      - expr: *firing
        eval_time: 1m
        exp_samples: []
      - expr: *firing
        eval_time: 3m
        exp_samples: [{labels: '{alertname="TroupeReloadFailed",instance="bad"}', value: 1}]

  - name: TroupeServerErrors
    interval: 1m
    input_series:
      - series: oxphp_responses_by_status_total{instance="bad",status="5xx"}
        values: 0+6x20
      - series: oxphp_responses_by_status_total{instance="good",status="5xx"}
        values: 0+4x20
      - series: oxphp_responses_by_status_total{instance="bad",status="2xx"}
        values: 0+94x20
      - series: oxphp_responses_by_status_total{instance="good",status="2xx"}
        values: 0+96x20
    promql_expr_test:
      - expr: *firing
        eval_time: 4m
        exp_samples: []
      - expr: *firing
        eval_time: 8m
        exp_samples: [{labels: '{alertname="TroupeServerErrors",instance="bad"}', value: 1}]

  - name: TroupeSlowResponses
    interval: 1m
    input_series:
      - series: oxphp_request_duration_us_bucket{instance="bad",le="500000"}
        values: 0+90x20
      - series: oxphp_request_duration_us_bucket{instance="good",le="500000"}
        values: 0+90x20
      - series: oxphp_request_duration_us_bucket{instance="bad",le="1000000"}
        values: 0+94x20
      - series: oxphp_request_duration_us_bucket{instance="good",le="1000000"}
        values: 0+96x20
      - series: oxphp_request_duration_us_bucket{instance="bad",le="+Inf"}
        values: 0+100x20
      - series: oxphp_request_duration_us_bucket{instance="good",le="+Inf"}
        values: 0+100x20
    promql_expr_test:
      - expr: *firing
        eval_time: 9m
        exp_samples: []
      - expr: *firing
        eval_time: 13m
        exp_samples: [{labels: '{alertname="TroupeSlowResponses",instance="bad"}', value: 1}]

  - name: TroupeRequestsQueue
    interval: 1m
    input_series:
      - series: oxphp_queue_wait_us_bucket{instance="bad",le="100000"}
        values: 0+94x20
      - series: oxphp_queue_wait_us_bucket{instance="good",le="100000"}
        values: 0+96x20
      - series: oxphp_queue_wait_us_bucket{instance="bad",le="250000"}
        values: 0+100x20
      - series: oxphp_queue_wait_us_bucket{instance="good",le="250000"}
        values: 0+100x20
      - series: oxphp_queue_wait_us_bucket{instance="bad",le="+Inf"}
        values: 0+100x20
      - series: oxphp_queue_wait_us_bucket{instance="good",le="+Inf"}
        values: 0+100x20
    promql_expr_test:
      - expr: *firing
        eval_time: 9m
        exp_samples: []
      - expr: *firing
        eval_time: 13m
        exp_samples: [{labels: '{alertname="TroupeRequestsQueue",instance="bad"}', value: 1}]

  - name: TroupeOverloaded
    interval: 1m
    input_series:
      - series: oxphp_admission_refused_total{instance="bad",reason="wait_timeout"}
        values: 0+5x20
      - series: oxphp_admission_refused_total{instance="good",reason="wait_timeout"}
        values: 0 5x19
      - series: oxphp_admission_refused_total{instance="bad",reason="shutting_down"}
        values: 0x20
      - series: oxphp_admission_refused_total{instance="good",reason="shutting_down"}
        values: 0+5x20
    promql_expr_test:
      - expr: *firing
        eval_time: 3m
        exp_samples: []
      - expr: *firing
        eval_time: 6m
        exp_samples: [{labels: '{alertname="TroupeOverloaded",instance="bad"}', value: 1}]

  - name: TroupeAcceptPaused
    interval: 1m
    input_series:
      - series: oxphp_accept_stalled{instance="bad"}
        values: 1 1 1 0x17
      - series: oxphp_accept_stalled{instance="good"}
        values: 0x20
      - series: oxphp_accept_stalls_total{instance="bad"}
        values: 1 1 1 2+1x17
      - series: oxphp_accept_stalls_total{instance="good"}
        values: 0 1x19
    promql_expr_test:
      - expr: *firing
        eval_time: 2m
        exp_samples: []
      - expr: *firing
        eval_time: 5m
        exp_samples: [{labels: '{alertname="TroupeAcceptPaused",instance="bad"}', value: 1}]

  - name: TroupeOpenFiles
    interval: 1m
    input_series:
      - series: process_open_fds{instance="bad",job="troupe"}
        values: 810x20
      - series: process_open_fds{instance="good",job="troupe"}
        values: 790x20
      - series: process_max_fds{instance="bad",job="troupe"}
        values: 1000x20
      - series: process_max_fds{instance="good",job="troupe"}
        values: 1000x20
    promql_expr_test:
      - expr: *firing
        eval_time: 4m
        exp_samples: []
      - expr: *firing
        eval_time: 6m
        exp_samples: [{labels: '{alertname="TroupeOpenFiles",instance="bad"}', value: 1}]

  - name: TroupeThreadStuck
    interval: 1m
    input_series:
      - series: oxphp_worker_stuck_total{instance="bad",pool="request",worker_id="0",kind="io"}
        values: 0 0 1x18
      - series: oxphp_worker_stuck_total{instance="good",pool="request",worker_id="0",kind="io"}
        values: 1x20
    promql_expr_test:
      - expr: *firing
        eval_time: 1m
        exp_samples: []
      - expr: *firing
        eval_time: 3m
        exp_samples: [{labels: '{alertname="TroupeThreadStuck",instance="bad"}', value: 1}]

  - name: TroupeEventLoopLag
    interval: 1m
    input_series:
      - series: oxphp_event_loop_lag_seconds{instance="bad",pool="request",worker="0"}
        values: 0.3x20
      - series: oxphp_event_loop_lag_seconds{instance="good",pool="request",worker="0"}
        values: 0.2x20
      - series: oxphp_event_loop_lag_seconds{instance="bad",pool="async",worker="0"}
        values: 0x20
      - series: oxphp_event_loop_lag_seconds{instance="good",pool="async",worker="0"}
        values: 5x20
      - series: oxphp_worker_mode_enabled{instance="bad"}
        values: 1x20
      - series: oxphp_worker_mode_enabled{instance="good"}
        values: 1x20
      # In classic mode a thread has no other request to hold up.
      - series: oxphp_event_loop_lag_seconds{instance="classic",pool="request",worker="0"}
        values: 5x20
    promql_expr_test:
      - expr: *firing
        eval_time: 9m
        exp_samples: []
      - expr: *firing
        eval_time: 11m
        exp_samples: [{labels: '{alertname="TroupeEventLoopLag",instance="bad"}', value: 1}]

  - name: TroupeWorkersDying
    interval: 1m
    input_series:
      - series: oxphp_worker_recycles_by_reason_total{instance="bad",reason="error"}
        values: 0+1x20
      - series: oxphp_worker_recycles_by_reason_total{instance="good",reason="error"}
        values: 0 1x19
      - series: oxphp_worker_recycles_by_reason_total{instance="bad",reason="scheduled"}
        values: 0x20
      - series: oxphp_worker_recycles_by_reason_total{instance="good",reason="scheduled"}
        values: 0+9x20
    promql_expr_test:
      - expr: *firing
        eval_time: 1m
        exp_samples: []
      - expr: *firing
        eval_time: 10m
        exp_samples: [{labels: '{alertname="TroupeWorkersDying",instance="bad"}', value: 1}]

  - name: TroupeOpcacheFull
    interval: 1m
    input_series:
      - series: oxphp_opcache_full{instance="bad"}
        values: 1x20
      - series: oxphp_opcache_full{instance="good"}
        values: 1 1 0x18
    promql_expr_test:
      - expr: *firing
        eval_time: 4m
        exp_samples: []
      - expr: *firing
        eval_time: 6m
        exp_samples: [{labels: '{alertname="TroupeOpcacheFull",instance="bad"}', value: 1}]

  - name: TroupeTasksRejected
    interval: 1m
    input_series:
      - series: oxphp_async_tasks_rejected_total{instance="bad"}
        values: 0+5x20
      - series: oxphp_async_tasks_rejected_total{instance="good"}
        values: 0 5x19
    promql_expr_test:
      - expr: *firing
        eval_time: 3m
        exp_samples: []
      - expr: *firing
        eval_time: 6m
        exp_samples: [{labels: '{alertname="TroupeTasksRejected",instance="bad"}', value: 1}]

  - name: TroupeTasksFailing
    interval: 1m
    input_series:
      - series: oxphp_async_tasks_failed_total{instance="bad"}
        values: 0+6x20
      - series: oxphp_async_tasks_failed_total{instance="good"}
        values: 0+4x20
      - series: oxphp_async_tasks_dispatched_total{instance="bad"}
        values: 0+100x20
      - series: oxphp_async_tasks_dispatched_total{instance="good"}
        values: 0+100x20
    promql_expr_test:
      - expr: *firing
        eval_time: 9m
        exp_samples: []
      - expr: *firing
        eval_time: 13m
        exp_samples: [{labels: '{alertname="TroupeTasksFailing",instance="bad"}', value: 1}]

  - name: TroupeBootTaskDied
    interval: 1m
    input_series:
      - series: oxphp_async_boot_tasks_failed_total{instance="bad"}
        values: 0 0 1x18
      - series: oxphp_async_boot_tasks_failed_total{instance="good"}
        values: 1x20
    promql_expr_test:
      - expr: *firing
        eval_time: 1m
        exp_samples: []
      - expr: *firing
        eval_time: 3m
        exp_samples: [{labels: '{alertname="TroupeBootTaskDied",instance="bad"}', value: 1}]

  - name: TroupeExecutorFull
    interval: 1m
    input_series:
      - series: oxphp_executor_rejected_total{instance="bad",pool="mail"}
        values: 0+5x20
      - series: oxphp_executor_rejected_total{instance="good",pool="mail"}
        values: 0 5x19
    promql_expr_test:
      - expr: *firing
        eval_time: 3m
        exp_samples: []
      - expr: *firing
        eval_time: 6m
        exp_samples: [{labels: '{alertname="TroupeExecutorFull",instance="bad"}', value: 1}]

  - name: TroupeChannelBacklog
    interval: 1m
    input_series:
      - series: oxphp_shared_channel_count{instance="bad",channel_id="1"}
        values: 95x20
      - series: oxphp_shared_channel_count{instance="good",channel_id="1"}
        values: 85x20
      - series: oxphp_shared_channel_capacity{instance="bad",channel_id="1"}
        values: 100x20
      - series: oxphp_shared_channel_capacity{instance="good",channel_id="1"}
        values: 100x20
    promql_expr_test:
      - expr: *firing
        eval_time: 4m
        exp_samples: []
      - expr: *firing
        eval_time: 6m
        exp_samples: [{labels: '{alertname="TroupeChannelBacklog",instance="bad"}', value: 1}]

  - name: TroupeChannelItemsLost
    interval: 1m
    input_series:
      - series: oxphp_shared_channel_items_lost_total{instance="bad"}
        values: 0 0 3x18
      - series: oxphp_shared_channel_items_lost_total{instance="good"}
        values: 3x20
    promql_expr_test:
      - expr: *firing
        eval_time: 1m
        exp_samples: []
      - expr: *firing
        eval_time: 3m
        exp_samples: [{labels: '{alertname="TroupeChannelItemsLost",instance="bad"}', value: 1}]

  - name: TroupeSharedStateFull
    interval: 1m
    input_series:
      - series: oxphp_shared_capacity_saturation{instance="bad",kind="bytes"}
        values: 0.95x20
      - series: oxphp_shared_capacity_saturation{instance="good",kind="bytes"}
        values: 0.85x20
    promql_expr_test:
      - expr: *firing
        eval_time: 4m
        exp_samples: []
      - expr: *firing
        eval_time: 6m
        exp_samples: [{labels: '{alertname="TroupeSharedStateFull",instance="bad"}', value: 1}]

  - name: TroupeStoreDown
    interval: 1m
    input_series:
      - series: oxphp_shared_store_up{instance="bad",store="jobs.*"}
        values: 0x20
      - series: oxphp_shared_store_up{instance="good",store="jobs.*"}
        values: 1x20
    promql_expr_test:
      - expr: *firing
        eval_time: 0m
        exp_samples: []
      - expr: *firing
        eval_time: 2m
        exp_samples: [{labels: '{alertname="TroupeStoreDown",instance="bad"}', value: 1}]

  - name: TroupeCertificateExpiring
    interval: 1m
    input_series:
      - series: oxphp_certificate_expiry_timestamp_seconds{instance="bad",site="shop"}
        values: 800000x20
      - series: oxphp_certificate_expiry_timestamp_seconds{instance="good",site="shop"}
        values: 0 0 900000x18
    promql_expr_test:
      - expr: *firing
        eval_time: 14m
        exp_samples: []
      - expr: *firing
        eval_time: 16m
        exp_samples: [{labels: '{alertname="TroupeCertificateExpiring",instance="bad"}', value: 1}]

  - name: TroupeCertificateOrdersFailing
    interval: 1m
    input_series:
      - series: oxphp_acme_failures_total{instance="bad",site="shop"}
        values: 0 2 3x18
      - series: oxphp_acme_failures_total{instance="good",site="shop"}
        values: 0 1x19
    promql_expr_test:
      - expr: *firing
        eval_time: 14m
        exp_samples: []
      - expr: *firing
        eval_time: 17m
        exp_samples: [{labels: '{alertname="TroupeCertificateOrdersFailing",instance="bad"}', value: 1}]

  - name: TroupeSiteErrors
    interval: 1m
    input_series:
      - series: oxphp_site_responses_total{instance="bad",site="shop",status="5xx"}
        values: 0+6x20
      - series: oxphp_site_responses_total{instance="bad",site="shop",status="2xx"}
        values: 0+94x20
      - series: oxphp_site_responses_total{instance="bad",site="blog",status="2xx"}
        values: 0+9000x20
      - series: oxphp_site_responses_total{instance="good",site="shop",status="5xx"}
        values: 0+4x20
      - series: oxphp_site_responses_total{instance="good",site="shop",status="2xx"}
        values: 0+96x20
    promql_expr_test:
      - expr: *firing
        eval_time: 4m
        exp_samples: []
      - expr: *firing
        eval_time: 8m
        exp_samples: [{labels: '{alertname="TroupeSiteErrors",instance="bad"}', value: 1}]

  - name: TroupeJobsWaiting
    interval: 1m
    input_series:
      - series: oxphp_jobs_oldest_age_seconds{instance="bad",queue="mail"}
        values: 301+60x20
      - series: oxphp_jobs_oldest_age_seconds{instance="good",queue="mail"}
        values: 299x20
    promql_expr_test:
      - expr: *firing
        eval_time: 4m
        exp_samples: []
      - expr: *firing
        eval_time: 6m
        exp_samples: [{labels: '{alertname="TroupeJobsWaiting",instance="bad"}', value: 1}]

  - name: TroupeJobBacklog
    interval: 1m
    input_series:
      - series: oxphp_jobs{instance="bad",queue="mail",state="ready"}
        values: 10001+100x20
      - series: oxphp_jobs{instance="good",queue="mail",state="ready"}
        values: 90000-100x20
    promql_expr_test:
      - expr: *firing
        eval_time: 9m
        exp_samples: []
      - expr: *firing
        eval_time: 12m
        exp_samples: [{labels: '{alertname="TroupeJobBacklog",instance="bad"}', value: 1}]

  - name: TroupeJobsFailing
    interval: 1m
    input_series:
      - series: oxphp_jobs_failed_total{instance="bad",queue="mail"}
        values: 0+11x20
      - series: oxphp_jobs_done_total{instance="bad",queue="mail"}
        values: 0+89x20
      - series: oxphp_jobs_failed_total{instance="good",queue="mail"}
        values: 0+9x20
      - series: oxphp_jobs_done_total{instance="good",queue="mail"}
        values: 0+91x20
    promql_expr_test:
      - expr: *firing
        eval_time: 9m
        exp_samples: []
      - expr: *firing
        eval_time: 12m
        exp_samples: [{labels: '{alertname="TroupeJobsFailing",instance="bad"}', value: 1}]

  - name: TroupeJobsDead
    interval: 1m
    input_series:
      - series: oxphp_jobs_buried_total{instance="bad",queue="mail"}
        values: 0 0 0 1x17
      - series: oxphp_jobs_buried_total{instance="good",queue="mail"}
        values: 4x20
    promql_expr_test:
      - expr: *firing
        eval_time: 2m
        exp_samples: []
      - expr: *firing
        eval_time: 4m
        exp_samples: [{labels: '{alertname="TroupeJobsDead",instance="bad"}', value: 1}]

  - name: TroupeJobStoreDown
    interval: 1m
    input_series:
      - series: oxphp_jobs_store_up{instance="bad",queue="mail"}
        values: 0x20
      - series: oxphp_jobs_store_up{instance="good",queue="mail"}
        values: 1 1 0 1x17
    promql_expr_test:
      - expr: *firing
        eval_time: 0m
        exp_samples: []
      - expr: *firing
        eval_time: 2m
        exp_samples: [{labels: '{alertname="TroupeJobStoreDown",instance="bad"}', value: 1}]

  - name: TroupeScheduleLate
    interval: 1m
    input_series:
      - series: oxphp_schedule_next_run_timestamp_seconds{instance="bad",schedule="tidy"}
        values: 60x20
      - series: oxphp_schedule_next_run_timestamp_seconds{instance="good",schedule="tidy"}
        values: -50+60x20
    promql_expr_test:
      - expr: *firing
        eval_time: 4m
        exp_samples: []
      - expr: *firing
        eval_time: 6m
        exp_samples: [{labels: '{alertname="TroupeScheduleLate",instance="bad"}', value: 1}]

  - name: TroupeScheduleSkipped
    interval: 1m
    input_series:
      - series: oxphp_schedule_skipped_total{instance="bad",schedule="tidy"}
        values: 0 0 0 1x17
      - series: oxphp_schedule_skipped_total{instance="good",schedule="tidy"}
        values: 4x20
    promql_expr_test:
      - expr: *firing
        eval_time: 2m
        exp_samples: []
      - expr: *firing
        eval_time: 4m
        exp_samples: [{labels: '{alertname="TroupeScheduleSkipped",instance="bad"}', value: 1}]

  - name: TroupeServiceDown
    interval: 1m
    input_series:
      - series: oxphp_service_running{instance="bad",service="feed"}
        values: 2 1x19
      - series: oxphp_service_replicas{instance="bad",service="feed"}
        values: 2x20
      - series: oxphp_service_failures_total{instance="bad",service="feed"}
        values: 0+2x20
      - series: oxphp_service_running{instance="good",service="feed"}
        values: 2 1 1 2x17
      - series: oxphp_service_replicas{instance="good",service="feed"}
        values: 2x20
      - series: oxphp_service_failures_total{instance="good",service="feed"}
        values: 0 1x19
    promql_expr_test:
      - expr: *firing
        eval_time: 3m
        exp_samples: []
      - expr: *firing
        eval_time: 5m
        exp_samples: [{labels: '{alertname="TroupeServiceDown",instance="bad"}', value: 1}]
