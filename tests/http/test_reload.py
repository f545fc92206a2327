"""SIGHUP brings new code and settings, and costs no request."""

import json
import re
import signal
import socket
import subprocess

import pytest

from harness.program import PATIENCE
from harness.tls import Certificate

CODE = r"""<?php
require getenv('GATES_PHP');
require __DIR__ . '/../release.php';
use OxPHP\Shared\{Counter, Registry};
$handle = function () {
    isset($_GET['wait']) && gate('old');
    $hits = Registry::counter('hits', fn () => new Counter())->add();
    echo json_encode([release(), oxphp_async_await(oxphp_async(fn () => release())), $hits]);
};
oxphp_is_worker() ? oxphp_worker($handle) : $handle();
"""


class Deployment:
    def __init__(self, serve, home, mode, **settings):
        self.home = home
        self.release(0)
        self.daemon = serve(
            settings={
                "http.document_root": str(home / "current/public"),
                "php.entry": "index.php",
                "php.worker_mode": mode == "worker",
                "php.workers": 2,
                "async.workers": 2,
                **settings,
            },
            ini={"opcache.validate_timestamps": "0"},
        )

    def release(self, number, code=CODE, in_place=False):
        root = self.home / ("current" if in_place else f"release-{number}")
        (root / "public").mkdir(parents=True, exist_ok=True)
        (root / "public/index.php").write_text(code)
        (root / "public/static.txt").write_text(str(number))
        (root / "release.php").write_text(f"<?php function release() {{ return {number}; }}")
        if not in_place:
            (self.home / "next").symlink_to(root)
            (self.home / "next").rename(self.home / "current")

    def set(self, section, **values):
        tree = json.loads(self.daemon.config.read_text())
        tree.setdefault(section, {}).update(values)
        self.daemon.config.write_text(json.dumps(tree, indent=2))

    def answers(self):
        return [*self.daemon.get("/").json()[:2], self.daemon.get("/static.txt").json()]


@pytest.fixture
def site(serve, tmp_path, mode):
    return Deployment(serve, tmp_path, mode)


@pytest.mark.parametrize("in_place", [False, True], ids=["symlink", "in-place"])
def test_twenty_reloads_under_load_fail_no_request(site, in_place):
    url = "http://%s:%d/" % site.daemon.address
    with subprocess.Popen(["wrk", "-t1", "-c8", "-d60s", url], stdout=subprocess.PIPE, text=True) as wrk:
        try:
            site.daemon.wait_until(lambda: site.daemon.get("/").json()[2] > 100, "the load to begin")
            for number in range(1, 21):
                site.release(number, in_place=in_place)
                assert "reloaded" in site.daemon.reload()
                assert site.answers() == [number] * 3
        finally:
            wrk.send_signal(signal.SIGINT)
        report = wrk.stdout.read()
    assert "Non-2xx" not in report and "Socket errors" not in report, report
    # The named counter has counted them all.
    assert site.daemon.get("/").json()[2] > int(re.search(r"(\d+) requests in", report)[1])
    site.daemon.wait_for_metric('oxphp_reloads_total{result="ok"}', 20)


def test_a_request_under_way_finishes_on_its_own_release(site):
    old = site.daemon.begin("/?wait")
    site.daemon.reached("old")
    site.release(1)
    assert site.answers() == [0] * 3
    site.daemon.reload()
    assert site.answers() == [1] * 3
    site.daemon.open("old")
    assert old.response().json()[:2] == [0, 0]


def test_every_new_setting_applies(site):
    site.set("php", workers=3)
    site.set("http", frame_options="DENY", max_connections=7)
    assert "reloaded" in site.daemon.reload()
    assert site.daemon.get("/").headers["X-Frame-Options"] == "DENY"
    config = site.daemon.internal("/config").json()
    assert (config["php_workers"], config["max_connections"]) == ("3", 7)
    assert site.daemon.metrics()["oxphp_workers_current"] == 3


def test_named_executors_follow_a_reload(site):
    names = r"""<?php
    use Troupe\Concurrent\Executors;
    spl_autoload_register(fn () => eval('use Troupe\Concurrent\{Bean, Configuration, Executors};
        #[Configuration] class Pools { #[Bean(name: "sms")] function sms() { return Executors::newFixedExecutor(7); } }'));
    $handle = fn () => print Executors::named('mail')->concurrency() . Executors::named('sms')->concurrency();
    oxphp_is_worker() ? oxphp_worker($handle) : $handle();
    """
    site.release(1, names)
    site.set("php", configurations=["Pools"])
    for concurrency in [3, 5]:
        site.set("executors", mail={"concurrency": concurrency})
        site.daemon.reload()
        assert site.daemon.get("/").text == f"{concurrency}7"


def test_a_bad_file_changes_nothing(site):
    site.release(1)
    site.set("php", workers="many")
    assert re.search(r'reload failed.*troupe.yaml:\d+: php.workers: expected .*"many"', site.daemon.reload())
    assert site.answers() == [0] * 3


def test_code_that_does_not_boot_never_serves(serve, tmp_path):
    site = Deployment(serve, tmp_path, "worker")
    # One of its two workers boots.
    site.release(1, CODE.replace("$handle =", "oxphp_worker_id() && throw new Exception('no database'); $handle ="))
    assert re.search("reload failed.*worker 1 did not boot.*no database", site.daemon.reload())
    assert [site.answers() for _ in range(10)] == [[0] * 3] * 10
    site.release(2)
    site.daemon.reload()
    assert site.answers() == [2] * 3


def test_a_boot_that_hangs_does_not_block_shutdown(serve, tmp_path):
    site = Deployment(serve, tmp_path, "worker", **{"php.drain_timeout": "100ms"})
    site.release(1, "<?php require getenv('GATES_PHP'); gate('boot');")
    site.daemon.process.send_signal(signal.SIGHUP)
    site.daemon.reached("boot")
    assert site.answers() == [0] * 3
    site.daemon.terminate()
    assert site.daemon.wait() == 0


def test_a_renewed_certificate_is_used_and_a_broken_one_is_not(app, tmp_path):
    old = Certificate(tmp_path)
    daemon = app("echo 'ok';", env=old.env)
    trusts_old = old.client()
    trusts_new = Certificate(tmp_path).client()
    assert daemon.connect(trusts_old).request("GET", "/").text == "ok"
    daemon.reload()
    assert daemon.connect(trusts_new).request("GET", "/").text == "ok"
    old.key.write_text("half written")
    assert re.search("reload failed.*key.pem", daemon.reload())
    assert daemon.connect(trusts_new).request("GET", "/").text == "ok"


def test_the_mode_can_change(site, mode):
    site.set("php", worker_mode=mode != "worker")
    assert "reloaded" in site.daemon.reload()
    assert site.daemon.internal("/config").json()["worker_mode_enabled"] == (mode != "worker")
    assert site.daemon.get("/").json() == [0, 0, 1]


def test_a_boot_task_that_never_ends_is_cancelled_at_a_reload_and_at_shutdown(app):
    daemon = app(
        "echo 'up';",
        boot="oxphp_async(function () { try { while (true) oxphp_sleep(1); } finally { mark('cancelled'); } });",
        settings={"async.workers": 1, "php.drain_timeout": "1500ms"},
    )
    daemon.reload()
    daemon.reached("cancelled")
    assert daemon.get("/").text == "up"
    assert daemon.stop() == 0


@pytest.mark.parametrize(
    "loop",
    ["while (($job = $jobs->recv())->isOk()) { work($job->value()); }", "while (!$jobs->isClosed()) { array_map('work', $jobs->recvMany(1, 600000)); }"],
    ids=["recv", "recvMany"],
)
def test_old_consumers_of_a_named_channel_finish_their_item_and_leave_the_rest(app, store, loop):
    boot = r"""
    use OxPHP\Shared\{Channel, Registry};
    $jobs = Registry::channel('stored.jobs', fn () => new Channel(8));
    function work($job) { $job === 'slow' && gate('slow'); mark("old-$job"); }
    function consume($jobs, $n) { LOOP mark("old-ended-$n"); }
    """.replace("LOOP", loop)
    boot += """
    oxphp_async(fn () => consume($jobs, 1));
    oxphp_async(fn () => oxphp_async_await(oxphp_async(fn () => consume($jobs, 2))));
    """
    daemon = app(
        "$GLOBALS['jobs']->send($_GET['job']);",
        boot=boot,
        settings={"async.workers": 1, "php.drain_timeout": "1h", **store},
    )
    daemon.get("/?job=slow")
    daemon.reached("slow")
    daemon.write("index.php", (daemon.root / "index.php").read_text().replace("old-", "new-"))
    daemon.reload()
    daemon.wait_until(lambda: daemon.has_reached("old-ended-1") or daemon.has_reached("old-ended-2"), "the idle one")
    daemon.get("/?job=next")
    daemon.reached("new-next")
    daemon.open("slow")
    for name in ("old-slow", "old-ended-1", "old-ended-2"):
        daemon.reached(name)


def test_a_replaced_worker_closes_its_persistent_connections(app, mode):
    with socket.create_server(("127.0.0.1", 0)) as server:
        daemon = app(f"fwrite(pfsockopen('127.0.0.1', {server.getsockname()[1]}), 'a');")
        assert [daemon.get("/").status for _ in range(2)] == [200, 200]
        daemon.reload()
        with server.accept()[0] as held:
            held.settimeout(PATIENCE)
            assert held.makefile("rb").read() == b"aa"


def test_a_reload_lets_a_request_s_background_work_wait_on_a_named_channel(app):
    daemon = app(
        """
        $jobs = OxPHP\\Shared\\Registry::channel('jobs', fn () => new OxPHP\\Shared\\Channel(1));
        isset($_GET['send']) ? $jobs->send(1) : Troupe\\Concurrent\\Executors::common()->execute(function () use ($jobs) {
            mark('waiting');
            mark($jobs->recv()->status()->name);
        });
        """,
        boot="$ending = new OxPHP\\Shared\\Channel(1); oxphp_async(function () use ($ending) { $ending->recv(); mark('drained'); });",
        settings={"async.workers": 1},
    )
    daemon.get("/")
    daemon.reached("waiting")
    daemon.reload()
    daemon.reached("drained")
    daemon.get("/?send")
    daemon.reached("Ok")
