"""The exposition, the dashboard, the alerts and the manual, against a real Prometheus."""

import json
import os
import re
import resource
import subprocess
import time
from collections import defaultdict
from contextlib import contextmanager
from pathlib import Path

import pytest

from harness.client import Connection
from harness.pebble import running_pebble
from harness.program import PROJECT, wait_until
from harness.prometheus import SHIPPED, running_prometheus

DASHBOARD = json.loads((PROJECT / "config" / "grafana" / "troupe.json").read_text())

# OxPHP chose these names, and its users' dashboards have them.
NAMING_ADVICE = {
    "metric names should not contain abbreviated units": {
        "oxphp_request_duration_us",
        "oxphp_queue_wait_us",
        "oxphp_worker_request_duration_us",
        "oxphp_admission_wait_budget_us",
        "oxphp_admission_wait_budget_ceiling_us",
    },
    'non-histogram and non-summary metrics should not have "_count" suffix': {
        "oxphp_worker_requests_count",
        "oxphp_shared_channel_count",
        "oxphp_shared_pool_count",
    },
    'non-counter metrics should not have "_total" suffix': {"oxphp_shared_objects_total"},
    "metric name should not include type 'counter'": {"oxphp_shared_counter_value"},
}


@pytest.fixture
def pebble(tmp_path):
    with running_pebble(tmp_path / "pebble") as authority:
        yield authority


@pytest.fixture
def daemon(app, redis, pebble):
    """It uses one of everything that has metrics."""
    background = {"schedules": [{"cron": "@yearly", "call": "time"}], "services": [{"script": "public/service.php", "restart": "never"}]}
    sites = [{"hosts": ["*"], **background}, {"hosts": ["secure.test"], "http": {"acme": True}}]
    daemon = app(
        """
        $GLOBALS['jobs']->send(1);
        $GLOBALS['visits']->add(1);
        oxphp_async_await(oxphp_async(fn () => 1));
        Troupe\\Concurrent\\Executors::named('mail')->submit(fn () => 1)->get();
        """,
        boot=r"""
        use OxPHP\Shared\{Channel, Counter, Map, Mutex, Pool, Registry};
        $jobs = Registry::channel('jobs', fn () => new Channel(64));
        $visits = Registry::counter('visits', fn () => new Counter());
        $others = [
            Registry::map("a \"name\"\n\xff", fn () => new Map()),
            Registry::mutex('lock', fn () => new Mutex()),
            Registry::pool('db', fn () => new Pool(static fn () => new stdClass())),
        ];
        oxphp_async(function () use ($jobs) { while ($jobs->recv()->isOk()); });
        """,
        settings={"php.workers": 2, "async.workers": 1, "executors.mail": {"concurrency": 3}, "shared.previews": True, "sites": sites, **redis.store()},
        files={"service.php": "<?php"},
        env=pebble.env,
    )
    daemon.wait_until(lambda: "schedule_next_run" in daemon.internal("/metrics").text, "the schedule's plan")
    daemon.wait_for_log("got a certificate")
    assert daemon.get().status == 200
    return daemon


@contextmanager
def load_on(daemon):
    url = "http://%s:%d/" % daemon.address
    with subprocess.Popen(["wrk", "-t1", "-c4", "-d60s", url], stdout=subprocess.DEVNULL) as wrk:
        try:
            yield
        finally:
            wrk.kill()


def promtool(*arguments, given=None):
    return subprocess.run(["promtool", *arguments], input=given, capture_output=True, text=True)


def test_every_panel_and_alert_has_data_under_load(daemon, tmp_path):
    with running_prometheus(tmp_path / "prometheus", daemon.internal_address) as prometheus:
        wait_until(lambda: prometheus.values("up == 1"), "the first scrape")
        with load_on(daemon):
            wait_until(lambda: prometheus.values("changes(oxphp_requests_total[1m]) > 1"), "load")

        variables = {each["name"]: each["query"] for each in DASHBOARD["templating"]["list"]}
        metric, label = re.fullmatch(r"label_values\((\w+), (\w+)\)", variables["instance"]).groups()
        [instance] = prometheus.api(f"label/{label}/values", **{"match[]": metric})
        queries = [
            target["expr"].replace("$instance", instance).replace("$__rate_interval", "1m")
            for panel in DASHBOARD["panels"]
            for target in panel.get("targets", [])
        ]
        assert queries and [each for each in queries if not prometheus.values(each)] == []

        # An alert's own query is empty while all is well, so ask for each thing that it reads.
        [group] = prometheus.api("rules")["groups"]
        for rule in group["rules"]:
            selectors = re.findall(r"\b(?:up|oxphp_\w+|process_\w+)\b(?:\{.*?\})?", rule["query"])
            assert selectors and [each for each in selectors if not prometheus.values(each)] == []
            assert rule["health"] == "ok", rule
            assert rule["annotations"].keys() == {"summary", "action"}, rule["name"]


def test_every_panel_follows_the_dashboards_variables():
    for panel in DASHBOARD["panels"]:
        if panel["type"] != "row":
            assert panel["datasource"] == {"type": "prometheus", "uid": "${datasource}"}
            for target in panel["targets"]:
                unfiltered = r'\b(?:oxphp|process)_\w+\b(?!\{instance=~"\$instance")'
                assert re.findall(unfiltered, target["expr"]) == []


def test_each_alert_fires_and_stays_quiet():
    result = promtool("test", "rules", SHIPPED / "alerts_test.yml")
    assert result.returncode == 0, result.stdout + result.stderr
    alerts = re.findall(r"- alert: (\w+)", (SHIPPED / "alerts.yml").read_text())
    assert re.findall(r'alertname="(\w+)"', (SHIPPED / "alerts_test.yml").read_text()) == alerts


def test_promtool_objects_only_to_the_compatible_names(daemon):
    advice = defaultdict(set)
    for line in promtool("check", "metrics", given=daemon.internal("/metrics").text).stderr.splitlines():
        name, objection = line.split(" ", 1)
        advice[objection].add(name)
    assert advice == NAMING_ADVICE


def test_the_manual_gives_each_metric_with_its_type_and_labels(daemon):
    exposed = {}
    for line in daemon.internal("/metrics").text.splitlines():
        if line.startswith("# TYPE "):
            name, kind = line.split()[2:]
            exposed[name] = (kind, set())
        elif not line.startswith("#"):
            exposed[name][1].update(set(re.findall(r'[{,](\w+)="', line)) - {"le", "site"})

    manual = (PROJECT / "docs" / "metrics.md").read_text()
    rows = re.findall(r"^\| (.+?) \| (counter|gauge|histogram) \|(.*?)\|", manual, re.MULTILINE)
    documented = {
        name: (kind, set(re.findall(r"`(\w+)`", labels)))
        for names, kind, labels in rows
        for name in re.findall(r"`(\w+)`", names)
    }
    assert documented == exposed


def test_the_process_metrics_agree_with_the_kernel(request):
    before = time.time()
    daemon = request.getfixturevalue("daemon")
    proc = Path(f"/proc/{daemon.server()}")

    def processor_seconds():
        fields = (proc / "stat").read_text().split()
        return (int(fields[13]) + int(fields[14])) / os.sysconf("SC_CLK_TCK")

    used = processor_seconds()
    metrics = daemon.metrics()
    assert used <= metrics["process_cpu_seconds_total"] <= processor_seconds() + 0.05
    assert before <= metrics["process_start_time_seconds"] <= time.time()
    assert metrics["process_resident_memory_bytes"] == pytest.approx(daemon.memory(), rel=0.1)
    assert metrics["process_virtual_memory_bytes"] == pytest.approx(daemon.memory("VmSize"), rel=0.2)
    assert metrics["process_threads"] == len(os.listdir(proc / "task"))
    assert metrics["process_max_fds"] == resource.prlimit(daemon.server(), resource.RLIMIT_NOFILE)[0]

    # The scrape's own connection stays open, so that both counts have it.
    with Connection(daemon.internal_address) as scraper:

        def agrees():
            text = scraper.request("GET", "/metrics").text
            return f"\nprocess_open_fds {len(os.listdir(proc / 'fd'))}\n" in text

        daemon.wait_until(agrees, "the count of open files")


def test_executors_and_counters_are_summed_over_the_workers(app):
    daemon = app(
        r"""
        OxPHP\Shared\Registry::counter('visits', fn () => new OxPHP\Shared\Counter())->add(-3);
        $mail = Troupe\Concurrent\Executors::named('mail');
        $futures = array_map(fn () => $mail->submit(fn () => gate('sent')), range(1, 4));
        $futures[2]->get();
        """,
        mode="classic",
        settings={
            "php.workers": 2,
            "shared.previews": True,
            "executors.mail": {"concurrency": 1, "queue": 2, "on_reject": "discard"},
        },
    )

    def wait_for(**expected):
        for name, value in expected.items():
            daemon.wait_for_metric(f'oxphp_executor_{name}{{pool="mail"}}', value)

    calls = [daemon.begin(), daemon.begin()]
    wait_for(concurrency=2, active=2, queued=4, rejected_total=2, finished_total=0)
    daemon.open("sent")
    assert [call.response().status for call in calls] == [200, 200]
    wait_for(concurrency=0, active=0, queued=0, rejected_total=2, finished_total=6)
    assert [value for name, value in daemon.metrics().items() if "counter_value" in name] == [-6]


def test_requests_that_never_run_are_counted(app):
    daemon = app("gate('held');", mode="classic", settings={"php.queue_capacity": 1})
    daemon.begin()
    daemon.reached("held")
    queued = daemon.begin()
    daemon.wait_for_metric("oxphp_queue_depth", 1)
    assert daemon.get().status == 529
    metrics = daemon.metrics()
    assert metrics["oxphp_dropped_requests_total"] == 1
    assert metrics["oxphp_admission_wait_wasted_total"] == 0
    assert metrics["oxphp_admission_wait_budget_us"] == 10_000_000

    queued.close()
    daemon.wait_for_metric("oxphp_admission_wait_wasted_total", 1)
    assert daemon.metrics()["oxphp_dropped_requests_total"] == 1
