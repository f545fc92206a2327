"""/health, /config and /metrics, on a real daemon."""

import pytest

PROBES = {
    "/health/liveness": "liveness",
    "/healthz": "liveness",
    "/health/startup": "startup",
    "/startupz": "startup",
    "/health/readiness": "readiness",
    "/readyz?verbose": "readiness",
}


def test_each_probe_answers_with_its_name(serve):
    daemon = serve()
    for path, name in PROBES.items():
        response = daemon.internal(path)
        assert (response.status, response.text) == (200, name)
        assert response.headers["Content-Type"].startswith("text/plain")


def test_only_its_own_pages_are_served_and_only_there(serve):
    daemon = serve({"page.txt": "public"})
    assert daemon.internal("/page.txt").status == 404
    assert daemon.get("/metrics").status == 404
    assert daemon.internal("/healthz", "HEAD").status == 200
    refused = daemon.internal("/healthz", "DELETE")
    assert (refused.status, refused.headers["Allow"]) == (405, "GET, HEAD")


def test_health_counts_the_site_alone(app):
    daemon = app("echo 'hello';")
    daemon.connect().request("GET", "/")
    health = daemon.internal("/health").json()
    assert isinstance(health.pop("uptime_secs"), int)
    assert health == {
        "status": "ok",
        "executor_healthy": True,
        "pool_stalled": False,
        "total_requests": 1,
        "active_connections": 1,
        "plugins": {},
    }


def test_config_is_resolved_and_holds_no_ini(app):
    daemon = app(
        "",
        settings={"async.workers": 1, "async.max_fibers": 10},
        env={"ASYNC_WORKERS": 2},
        ini={"mysqli.default_pw": "hunter2"},
    )
    response = daemon.internal("/config")
    expected = {
        "document_root": str(daemon.root),
        "entry_file": str(daemon.root / "index.php"),
        "worker_mode_enabled": True,
        "php_workers": "1",
        "async_workers": 2,
        "async_queue_capacity": 128,
        "async_in_flight_cap": 20,
    }
    assert {name: response.json()[name] for name in expected} == expected
    assert "hunter2" not in response.text


def test_metrics_count_requests(app, mode):
    daemon = app("http_response_code((int) ($_GET['status'] ?? 200)); echo 'hello';")
    daemon.get()
    daemon.post("/?status=404", "abc")
    daemon.wait_for_metric("oxphp_request_duration_us_count", 2)

    assert daemon.internal("/metrics").headers["Content-Type"] == (
        "text/plain; version=0.0.4; charset=utf-8"
    )
    expected = {
        "oxphp_requests_total": 2,
        'oxphp_requests_by_method_total{method="POST"}': 1,
        'oxphp_responses_by_status_total{status="2xx"}': 1,
        'oxphp_responses_by_status_total{status="4xx"}': 1,
        "oxphp_request_bytes_total": 3,
        "oxphp_response_bytes_total": 10,
        "oxphp_workers_current": 1,
        "oxphp_worker_mode_enabled": 1 if mode == "worker" else None,
    }
    metrics = daemon.metrics()
    assert {name: metrics.get(name) for name in expected} == expected


def test_metrics_count_tasks(app):
    daemon = app(
        """
        oxphp_async_await(oxphp_async(function () { echo 'four'; }));
        try {
            oxphp_async_await(oxphp_async(fn () => throw new Exception()));
        } catch (Exception) {
        }
        """,
        settings={"async.workers": 1},
    )
    assert daemon.get().status == 200
    daemon.wait_for_metric("oxphp_async_tasks_dispatched_total", 2)
    daemon.wait_for_metric("oxphp_async_tasks_completed_total", 1)
    daemon.wait_for_metric("oxphp_async_tasks_failed_total", 1)
    daemon.wait_for_metric("oxphp_async_output_discarded_bytes_total", 4)
    daemon.wait_for_metric("oxphp_async_tasks_in_flight", 0)


def test_it_answers_while_the_site_is_full(app):
    daemon = app("gate('held');", mode="classic", settings={"http.max_connections": 2})
    calls = [daemon.begin(), daemon.begin()]
    daemon.reached("held")
    daemon.wait_for_metric("oxphp_queue_depth", 1)
    daemon.wait_for_metric("oxphp_busy_workers", 1)
    assert daemon.internal("/readyz").status == 200
    daemon.open("held")
    assert [call.response().status for call in calls] == [200, 200]


def test_it_outlasts_the_drain_and_says_not_ready(app, mode):
    daemon = app("gate('held'); echo 'finished';")
    call = daemon.begin()
    daemon.reached("held")
    daemon.terminate()
    daemon.wait_for_log("draining on SIGTERM")

    assert daemon.internal("/readyz").status == 503
    assert daemon.internal("/healthz").status == 200
    with pytest.raises(ConnectionRefusedError):
        daemon.connect()

    daemon.open("held")
    assert call.response().text == "finished"
    assert daemon.wait() == 0
