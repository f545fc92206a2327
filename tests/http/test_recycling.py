"""The Worker class, and the ways in which a thread comes to be replaced."""

import os
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

BOOT = r"use OxPHP\Server\Worker; define('BOOT', bin2hex(random_bytes(8)));"
WORKER = {"php.entry": "w.php", "php.worker_mode": True}


def test_the_worker_describes_itself(app, mode):
    daemon = app(
        """
        $w = Worker::current();
        foreach ([fn () => clone $w, fn () => $w->serve(fn () => 1)] as $misuse) {
            try { $misuse(); } catch (Throwable $e) { $errors[] = $e::class . ': ' . $e->getMessage(); }
        }
        echo json_encode([$w === Worker::current(), $w::isWorkerMode(), $w->id(), $w->requestCount(),
            $w->startTime() <= $_SERVER['REQUEST_TIME_FLOAT'], $w->rss() > $w->memoryUsage(),
            $w->maxMemoryBytes(), $w->isExitScheduled(), $w->exitReason(), oxphp_request_id(),
            oxphp_server_info()['request_time'] === $_SERVER['REQUEST_TIME_FLOAT'], getallheaders(), $errors]);
        """,
        boot=BOOT,
        env={"WORKER_MAX_MEMORY_MIB": 64},
    )
    daemon.get("/")
    *facts, (clone, serve) = daemon.get("/", [("Host", "a"), ("x-request-ID", "mine")]).json()
    headers = {"Host": "a", "X-Request-Id": "mine"}
    assert facts == [True, mode == "worker", 0, 2, True, True, 64 << 20, False, None, "mine", True, headers]
    assert clone == r"Error: Cloning OxPHP\Server\Worker is not allowed"
    assert serve.startswith(r"OxPHP\Server\Exception\InvalidServeContextException")
    assert ("nested" in serve) == (mode == "worker")


def test_a_recycled_worker_finishes_its_requests_beside_its_replacement(serve):
    script = f"""<?php {BOOT} require getenv('GATES_PHP');
    Worker::current()->serve(function () {{
        match (key($_GET)) {{
            'wait' => gate(BOOT), 'exit' => Worker::current()->scheduleExit(),
            'grow' => $GLOBALS['kept'] = str_repeat('x', 9 << 20), null => null,
        }};
        echo BOOT;
    }});
    mark(BOOT . '-' . Worker::current()->exitReason());
    """
    daemon = serve({"w.php": script}, settings={**WORKER, "php.max_memory_mib": 8})
    for cause, reason in [("exit", "scheduled"), ("grow", "max_memory")]:
        old = daemon.get("/").text
        waiting = daemon.begin("/?wait")
        daemon.reached(old)
        assert daemon.get("/?" + cause).text == old
        assert daemon.get("/").text != old
        daemon.open(old)
        assert waiting.response().text == old
        daemon.reached(f"{old}-{reason}")


def test_a_replacement_that_cannot_boot_backs_off_and_recovers(serve):
    good = r"<?php oxphp_worker(fn () => isset($_GET['exit']) ? OxPHP\Server\Worker::current()->scheduleExit() : print 'up');"
    daemon = serve({"w.php": good}, settings=WORKER, ini={"opcache.enable": "0"})
    daemon.write("w.php", "<?php throw new Exception('no database');")
    daemon.get("/?exit")
    daemon.wait_for_log("did not boot: .*no database.*trying again in 400 ms")
    assert daemon.get("/").status == 500
    daemon.write("w.php", good)
    daemon.wait_until(lambda: daemon.get("/").text == "up", "the worker to come back")


def test_a_worker_sees_edits_and_caches_new_files(app):
    daemon = app(
        "echo require 'part.php', ' ', json_encode(opcache_is_script_cached(getcwd() . '/part.php'));",
        ini={"opcache.revalidate_freq": "0", "opcache.file_update_protection": "1"},
    )
    for word in ["one", "two"]:
        path = daemon.write("part.php", f"<?php return '{word}';")
        os.utime(path, (time.time() + (word == "two"),) * 2)
        daemon.wait_until(lambda: daemon.get("/").text == f"{word} true", f"{word} to be cached")


CACHE = """
    if (isset($_GET['reset'])) {
        opcache_reset();
    }
    foreach (glob(__DIR__ . '/bulk/' . ($_GET['bulk'] ?? 'none') . '*') as $file) {
        require $file;
    }
    $cached = fn () => opcache_get_status(false)['opcache_enabled'] && opcache_is_script_cached(__FILE__);
    $status = opcache_get_status(false)['opcache_statistics'];
    echo json_encode([$cached(), oxphp_async_await(oxphp_async($cached)),
        $status['manual_restarts'] + $status['hash_restarts'] + $status['oom_restarts']]);
"""


def under_load(daemon, disturb):
    """Every request must succeed until requests and tasks use a cache that has restarted."""

    def client(_):
        with daemon.connect() as connection:
            daemon.wait_until(
                lambda: connection.request("GET", "/").json() == [True, True, 1], "the cache to refill"
            )

    with ThreadPoolExecutor(4) as clients:
        done = clients.map(client, range(4))
        assert daemon.get(disturb).status == 200
        list(done)


def test_opcache_reset_fails_no_request_and_the_cache_fills_again(app, mode):
    under_load(app(CACHE, settings={"php.workers": 2, "async.workers": 2}), "/?reset")


@pytest.mark.parametrize("engine", ["jit"])
def test_ten_seconds_of_load_and_resets_fail_no_request(app, mode, engine):
    daemon = app(CACHE, settings={"php.workers": 2, "async.workers": 2})
    command = ["wrk", "-t1", "-c16", "-d10s", "--timeout", "10s", "http://%s:%d/" % daemon.address]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as load:
        resets = 0
        while load.poll() is None and resets < 4:
            daemon.get("/?reset").json()
            resets += 1
            daemon.wait_until(lambda: daemon.get("/").json() == [True, True, resets], "the cache to refill")
        report = load.communicate()[0]
    assert "Requests/sec" in report and "Non-2xx" not in report and "Socket errors" not in report, report


def test_a_full_cache_restarts_and_fails_no_request(app, mode):
    bulk = {f"bulk/{n}.php": "<?php return '" + "x" * 50 + f"{n}';" for n in range(300)}
    daemon = app(
        "isset($_GET['bulk']) && (require __DIR__ . '/waste.php') && opcache_invalidate(__DIR__ . '/waste.php', true);"
        + CACHE,
        files={**bulk, "waste.php": "<?php return [" + ",".join(map(str, range(30000))) + "];"},
        settings={"php.workers": 2, "async.workers": 2},
        ini={
            "opcache.max_accelerated_files": "200",
            "opcache.memory_consumption": "16",
            "opcache.max_wasted_percentage": "1",
        },
    )
    under_load(daemon, "/?bulk=")


def test_an_application_that_resets_the_cache_at_boot_is_slowed_down(app):
    daemon = app("echo 'up';", boot="opcache_reset();")
    daemon.wait_for_log(r"replacing the workers in (\d{4}|[5-9]\d\d) ms")
    assert daemon.get("/").text == "up"
