"""Requests that take long, threads that do not come back, and consumers that die."""

import os
import re

import pytest

# Opening a pipe that has no writer blocks the thread, whatever is hooked.
BLOCK = "if (isset($_GET['n'])) { mark($_GET['n']); fclose(fopen(getenv('PIPE'), 'r')); } echo 'done';"


@pytest.fixture
def pipe(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    return tmp_path / "pipe"


@pytest.mark.parametrize(
    "work", ["gate('slow');", "while (!file_exists(getenv('GATES') . '/slow.open'));"], ids=["wait", "spin"]
)
def test_the_slow_log_shows_where_a_request_is(app, mode, engine, work):
    daemon = app(
        "isset($_GET['secret']) && (new Report())->build('secret');",
        boot=f"class Report {{ function build($password) {{ {work} }} }}",
        settings={"php.slow_log_after": "100ms"},
    )
    client = daemon.begin("/report?secret", {"X-Request-ID": "r1"})
    daemon.wait_for_log(r"slow, at \d+ ms: request r1: GET /report: .*Report::build\(\) at \S+index.php:3 < \{closure")
    daemon.open("slow")
    assert client.response().status == 200
    assert "secret" not in daemon.log()
    assert daemon.metrics()["oxphp_slow_requests_total"] == 1


def test_a_request_that_comes_back_from_a_long_call_runs_to_its_end(app, mode, pipe):
    daemon = app(BLOCK, env={"PIPE": pipe}, settings={"php.stuck_timeout": "100ms", "php.drain_timeout": "0s"})
    slow = daemon.begin("/?n=slow")
    daemon.wait_for_log("has been stuck in a call into C")
    assert daemon.get("/").text == "done"
    with pipe.open("w"):
        assert slow.response().text == "done"


def test_a_stuck_thread_is_replaced_up_to_the_bound(app, mode, pipe):
    daemon = app(BLOCK, env={"PIPE": pipe}, settings={"php.stuck_timeout": "200ms", "php.max_stuck_workers": 1})
    first = daemon.begin("/?n=first")
    daemon.wait_for_log(r"request worker 0 has been stuck in a call into C for 200 ms, in request \w+: GET /\n")
    assert (daemon.get("/").text, daemon.internal("/health").status) == ("done", 200)

    second = daemon.begin("/?n=second")
    daemon.wait_for_log("the daemon is unhealthy")
    assert [daemon.internal(path).status for path in ["/health", "/healthz", "/readyz"]] == [503] * 3
    metrics = daemon.metrics()
    assert metrics['oxphp_worker_stuck_total{pool="request",worker_id="0",kind="io"}'] == 2
    assert metrics['oxphp_event_loop_lag_seconds{pool="request",worker="0"}'] >= 0.2
    assert metrics['oxphp_worker_request_age_seconds{worker_id="0"}'] >= 0.2

    with pipe.open("w"):
        assert [first.response().text, second.response().text] == ["done", "done"]
    daemon.wait_until(lambda: daemon.internal("/health").status == 200, "health to return")
    assert daemon.get("/").text == "done"


def test_the_daemon_is_unhealthy_while_requests_wait_and_every_worker_spins(app, mode):
    daemon = app(
        "mark('spin'); while (!file_exists(getenv('GATES') . '/spin.open'));",
        settings={"php.stuck_timeout": "200ms"},
    )
    spinner = daemon.begin("/")
    daemon.wait_for_log("has been running PHP, without a wait")
    assert daemon.internal("/healthz").status == 200
    waiter = daemon.begin("/")
    daemon.wait_until(lambda: daemon.internal("/healthz").status == 503, "liveness to fail")
    daemon.open("spin")
    assert [spinner.response().status, waiter.response().status, daemon.internal("/healthz").status] == [200] * 3


def test_a_stuck_thread_does_not_hold_up_the_exit(app, pipe):
    daemon = app(BLOCK, env={"PIPE": pipe, "DRAIN_TIMEOUT_SECONDS": 0})
    daemon.begin("/?n=stuck")
    daemon.reached("stuck")
    daemon.terminate()
    assert daemon.wait() == 0
    assert "is left behind" in daemon.log()


def test_a_dead_consumer_comes_back_with_its_worker(app):
    daemon = app(
        "global $jobs; echo $jobs->send($_GET['n'])->status()->name;",
        boot=r"""
        $jobs = new OxPHP\Shared\Channel(8);
        oxphp_async(function () use ($jobs) {
            while (($job = $jobs->recv())->isOk()) {
                $job->value() === 'poison' ? throw new Exception('poisoned') : mark($job->value());
            }
        });
        """,
        settings={"async.workers": 1},
    )
    daemon.get("/?n=poison")
    daemon.wait_for_log(r"a boot task failed: \[Exception\] poisoned")
    daemon.wait_for_metric("oxphp_worker_recycles_total", 1)
    assert daemon.get("/?n=later").text == "Ok"
    daemon.reached("later")
    assert daemon.metrics()["oxphp_async_boot_tasks_failed_total"] == 1


def test_a_consumer_that_always_dies_is_tried_less_and_less_often(app):
    daemon = app(
        "echo 'up';",
        boot="""
        try { oxphp_async_await(oxphp_async(fn () => throw new Exception('handled'))); } catch (Exception) {}
        oxphp_async(fn () => throw new Exception('broken'));
        """,
        settings={"async.workers": 1},
    )
    daemon.wait_for_log("400 ms after its boot task died")
    assert re.findall(r"(\d+) ms after", daemon.log())[:3] == ["100", "200", "400"]
    assert daemon.get("/").text == "up"


def test_the_metrics_follow_the_requests(app):
    daemon = app("isset($_GET['late']) && set_time_limit(1) && oxphp_sleep(1000);")
    assert [daemon.get(path).status for path in ["/", "/?late", "/"]] == [200, 504, 200]
    daemon.wait_for_metric("oxphp_worker_requests_handled_total", 3)
    metrics = daemon.metrics()
    assert metrics['oxphp_request_cancelled_total{reason="timeout"}'] == 1
    assert metrics["oxphp_queue_wait_us_count"] == metrics['oxphp_worker_requests_count{worker="0"}'] == 3
    assert metrics["oxphp_worker_request_duration_us_sum"] >= 1_000_000
    assert metrics['oxphp_worker_memory_bytes{worker="0"}'] > 100_000
    assert (metrics["oxphp_opcache_enabled"], metrics["oxphp_opcache_scripts"]) == (1, 2)
