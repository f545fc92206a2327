"""Scripts under `services`: how they are started, started again and stopped."""

import re
import subprocess

import pytest

from harness.program import PATIENCE, TROUPE, environment, write_settings

HEAD = r"""<?php
use OxPHP\Shared\{Channel, Counter, Registry};
use Troupe\Services\Service;
require getenv('GATES_PHP');
function run_number() { return Registry::counter('runs', fn () => new Counter())->add(); }
function jobs() { return Registry::channel('jobs', fn () => new Channel(8)); }
"""
RUNNING = 'oxphp_service_running{service="job.php"}'
FAILURES = 'oxphp_service_failures_total{service="job.php"}'


@pytest.fixture
def service(serve):
    """Starts a daemon that keeps `code` running. `page` answers its requests."""

    def start(code, *, page="", settings=None, ini=None, **keys):
        files = {"job.php": HEAD + code, "index.php": HEAD + page}
        return serve(files, settings={"services": [{"script": "public/job.php", **keys}], **(settings or {})}, ini=ini)

    return start


def printed(daemon):
    return re.findall(r"service job\.php\[\d+\]: ([\w ]+)", daemon.log())


def pauses(daemon):
    return [int(each) for each in re.findall(r"starting it again in (\d+) ms", daemon.log())]


def test_each_replica_has_its_number_and_the_arguments(service):
    code = "echo Service::replica(), ' ', bin2hex(implode('|', array_slice($argv, 1))), \"\\n\"; Service::sleep(INF);"
    daemon = service(code, replicas=3, arguments=["--queue=a,b", "", "two words"], page="var_dump(Service::replica());")
    daemon.wait_until(lambda: len(printed(daemon)) == 3, "the replicas")
    assert sorted(printed(daemon)) == [f"{n} {b'--queue=a,b||two words'.hex()}" for n in range(3)]
    assert (daemon.metrics()[RUNNING], daemon.metrics()['oxphp_service_replicas{service="job.php"}']) == (3, 3)
    assert daemon.get("/").text == "NULL\n"


def test_names_that_differ_only_in_case_are_two_services(serve):
    entries = [{"script": "public/job.php", "name": name, "arguments": [name]} for name in ("mail", "Mail")]
    daemon = serve({"job.php": HEAD + "mark($argv[1]); Service::sleep(INF);"}, settings={"services": entries})
    daemon.reached("mail")
    daemon.reached("Mail")


@pytest.mark.parametrize(
    "restart, end, last_words",
    [
        ("always", "exit(0);", r"has ended; starting it again"),
        ("on_failure", "exit(3);", r"failed; starting it again"),
        ("on_failure", "throw new Exception('no');", r"failed; starting it again"),
        ("on_failure", "ini_set('memory_limit', '8M'); for ($all = [];;) $all[] = str_repeat('x', 9999);", r"failed; starting"),
        ("on_failure", "exit(0);", r'has ended"?\W*$'),
        ("never", "exit(3);", r'failed"?\W*$'),
    ],
    ids=["always", "status", "exception", "memory", "success", "never"],
)
def test_the_policy_says_which_ends_are_followed_by_a_start(service, restart, end, last_words):
    daemon = service(f"if (run_number() == 1) {{ {end} }} mark('again'); Service::sleep(INF);", restart=restart, backoff="1ms")
    daemon.wait_for_log(r"(?m)service job\.php\[0\] " + last_words)
    if "starting" in last_words:
        daemon.reached("again")
    assert daemon.metrics()[RUNNING] == int("starting" in last_words)
    assert daemon.metrics()[FAILURES] == int("failed" in last_words)


def test_the_pause_doubles_with_each_failure_and_a_clean_end_resets_it(service):
    daemon = service("$n = run_number(); $n < 6 && exit($n == 4 ? 0 : 1); mark('up'); Service::sleep(INF);", backoff="5ms")
    daemon.reached("up")
    assert pauses(daemon) == [5, 10, 20, 5, 5]


def test_a_script_that_heeds_a_stop_finishes_its_work(service):
    daemon = service("Service::isStopping(); mark('up'); while (Service::sleep(3600)); gate('last'); echo 'done';")
    daemon.reached("up")
    daemon.terminate()
    daemon.reached("last")
    assert (daemon.stop(), printed(daemon), pauses(daemon)) == (0, ["done"], [])


def test_a_stop_wakes_a_task_that_sleeps(service):
    code = "Troupe\\Concurrent\\Executors::common()->submit(function () { Service::isStopping(); mark('up'); Service::sleep(3600); })->get(); echo 'done';"
    daemon = service(code, settings={"php.drain_timeout": "1h"})
    daemon.reached("up")
    assert (daemon.stop(), printed(daemon)) == (0, ["done"])


@pytest.mark.parametrize("work", ["for (;;);", "oxphp_sleep(3600);"], ids=["computes", "waits"])
def test_a_script_that_never_asks_is_interrupted_at_once(service, work):
    code = "register_shutdown_function(fn () => print(' shutdown'));"
    code += f"try {{ mark('up'); {work} }} catch (Throwable) {{ echo 'caught'; }} finally {{ echo 'finally'; }}"
    daemon = service(code, settings={"php.drain_timeout": "1h"})
    daemon.reached("up")
    assert (daemon.stop(), printed(daemon)) == (0, ["finally shutdown"])


def test_a_consumer_finishes_its_item_and_its_successor_takes_the_rest(service):
    code = """$run = run_number();
    while (!($item = jobs()->recv())->isClosed()) { gate($item->value()); echo "$run {$item->value()}\\n"; }
    echo "$run closed\\n";"""
    daemon = service(code, page="jobs()->sendMany(['a', 'b'], 60000);", settings={"php.drain_timeout": "1h"})
    daemon.get("/")
    daemon.reached("a")
    daemon.reload()
    daemon.open("a")
    daemon.reached("b")
    assert (daemon.stop(), printed(daemon)) == (0, ["1 a", "1 closed", "2 b", "2 closed"])


@pytest.mark.parametrize(
    "hang", ["for (;;);", r"Troupe\Concurrent\Executors::common()->submit(function () { for (;;); })->get();"], ids=["itself", "task"]
)
def test_a_script_that_hangs_is_interrupted_after_the_drain_time(service, hang):
    code = f"Service::isStopping(); if (run_number() == 1) {{ mark('up'); {hang} }} mark('next'); Service::sleep(INF);"
    daemon = service(code, settings={"php.drain_timeout": "200ms"})
    daemon.reached("up")
    daemon.reload()
    daemon.reached("next")
    assert "service job.php[0] has not ended in time, and is interrupted" in daemon.log()


def test_a_reload_never_runs_more_than_the_replicas(service):
    code = """$n = Service::replica(); Service::isStopping(); $run = run_number();
    echo "start $n\\n"; Service::sleep(INF); $run <= 2 && gate("stop$n"); echo "end $n\\n";"""
    daemon = service(code, replicas=2)
    daemon.wait_until(lambda: len(printed(daemon)) == 2, "the replicas")
    daemon.reload()
    for n in (1, 0):
        daemon.reached(f"stop{n}")
        daemon.open(f"stop{n}")
        daemon.wait_until(lambda: printed(daemon).count(f"start {n}") == 2, "its successor")
    assert printed(daemon)[2:] == ["end 1", "start 1", "end 0", "start 0"]


def test_a_replica_whose_thread_crashes_is_started_again(service, faulty):
    code = "if (run_number() == 1) { gate('crash'); fault('SIGSEGV'); } mark('again'); Service::sleep(INF);"
    daemon = service(code, backoff="1ms", ini=faulty, page="echo 'up';")
    daemon.open("crash")
    daemon.reached("again")
    assert "service job.php[0] failed" in daemon.log()
    assert daemon.get("/").text == "up"


def test_a_reset_of_opcache_stops_it_and_it_starts_with_the_new_code(service):
    code = "Service::isStopping(); mark('%s'); Service::sleep(INF); echo 'stopped';"
    settings = {"php.drain_timeout": "1s"}
    ini = {"opcache.validate_timestamps": "0"}
    daemon = service(code % "old", page="opcache_reset();", restart="on_failure", backoff="1ms", settings=settings, ini=ini)
    daemon.reached("old")
    daemon.write("job.php", HEAD + code % "new")
    daemon.get("/")
    daemon.reached("new")
    assert (printed(daemon), daemon.metrics()[FAILURES]) == (["stopped"], 0)


@pytest.mark.parametrize(
    "entries, cause",
    [
        ([{"name": "a"}], "give either script or class"),
        ([{"script": "a.php", "class": "A"}], "give either script or class"),
        ([{"script": "missing.php"}], "missing.php"),
        ([{"script": "a.php", "replicas": 0}], "replicas"),
        ([{"script": "a.php", "restart": "often"}], "on_failure"),
        ([{"script": "a.php", "backoff": "soon"}], "backoff"),
        ([{"script": "a.php", "arguments": "--one"}], "arguments"),
        ([{"class": "A", "replicas": 2}], "replicas and arguments go with script"),
        ([{"class": "A::run"}], "a class's name"),
        ([{"script": "a.php"}, {"script": "a.php", "arguments": ["b"]}], 'an earlier one is called "a.php"'),
        ([{"class": "A"}, {"class": "\\a", "name": "b"}], "a class runs once on a host"),
        ("a.php", "expected a list of entries"),
    ],
)
def test_bad_settings_are_refused_with_the_cause(tmp_path, entries, cause):
    (tmp_path / "a.php").touch()
    path = write_settings(tmp_path / "troupe.yaml", {"http.document_root": ".", "services": entries})
    command = [TROUPE, "check", "--config", path]
    checked = subprocess.run(command, cwd=tmp_path, env=environment({}), capture_output=True, text=True, timeout=PATIENCE)
    assert checked.returncode != 0 and cause in checked.stderr
