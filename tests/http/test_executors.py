"""Executors, as requests use them. tests/php/concurrent has the details of the API."""

import getpass
import subprocess

import pytest
from harness.program import PATIENCE, TROUPE, environment, write_settings

BOOT = r"use Troupe\Concurrent\{CompletableFuture, Executors};"


@pytest.mark.parametrize("pool", ["common", "newDeferredExecutor"])
def test_tasks_run_on_after_the_response_and_shutdown_drains_them(app, mode, engine, pool):
    daemon = app(
        f"""
        session_start();
        Executors::{pool}()->execute(function () {{
            gate('task');
            header('X-Late: 1');
            echo 'dropped';
            error_log('the task is done');
        }});
        echo 'answered';
        """,
        boot=BOOT,
    )
    answer = daemon.get("/")
    assert (answer.text, "X-Late" in answer.headers) == ("answered", False)
    daemon.reached("task")
    daemon.terminate()
    daemon.wait_for_log("draining")
    daemon.open("task")
    assert daemon.wait() == 0
    assert f"request {answer.headers['X-Request-ID']}: the task is done" in daemon.log()


def test_a_failure_is_logged_only_if_nobody_reads_it(app, mode):
    daemon = app(
        """
        $fail = fn ($why) => throw new Exception($why);
        try { Executors::common()->submit($fail, 'handled')->get(); } catch (Exception) {}
        Executors::common()->execute($fail, 'void');
        Executors::common()->submit($fail, 'unread');
        """,
        boot=BOOT,
    )
    request = daemon.get("/").headers["X-Request-ID"]
    daemon.wait_for_log(rf"error request {request}: .*\[Exception\] void in .*index.php on line \d")
    daemon.wait_for_log(rf"error request {request}: .*nobody read.*\[Exception\] unread")
    assert "handled" not in daemon.log()


def test_a_fatal_error_in_a_task_spares_its_request(app, mode, engine):
    daemon = app(
        """
        $fine = Executors::common()->submit(fn () => oxphp_usleep(1) ?? 'fine');
        $dead = Executors::common()->submit(function () { for ($all = [];;) { $all[] = str_repeat('x', 99999); } });
        echo $fine->get(), ' ', substr($dead->failure()->getMessage(), 0, 14);
        """,
        boot=BOOT,
        ini={"memory_limit": "32M"},
    )
    assert [daemon.get("/").text for _ in range(3)] == ["fine Allowed memory"] * 3


def test_a_task_that_never_ends_is_stopped_at_the_drain_deadline(app, mode):
    daemon = app(
        "Executors::common()->execute(function () { try { mark('begun'); oxphp_sleep(1000); } finally { mark('unwound'); } });",
        boot=BOOT,
        env={"DRAIN_TIMEOUT_SECONDS": 0},
    )
    daemon.get("/")
    daemon.reached("begun")
    daemon.terminate()
    assert (daemon.wait(), daemon.has_reached("unwound")) == (0, True)


def test_the_time_limit_of_a_classic_request_covers_its_tasks(app):
    daemon = app(
        "set_time_limit(1); isset($_GET['hang']) && Executors::common()->execute('oxphp_sleep', 1000); echo 'up';",
        boot=BOOT,
        mode="classic",
    )
    assert [daemon.get(path).text for path in ["/?hang", "/"]] == ["up", "up"]


def test_a_task_from_a_destructor_still_runs(app, mode):
    daemon = app(
        "$GLOBALS['last'] = null; $GLOBALS['last'] = new class { function __destruct() { Executors::common()->execute('mark', 'ran'); } };",
        boot=BOOT,
    )
    daemon.get_all(["/", "/"])
    daemon.reached("ran")


def test_a_caller_that_runs_a_task_itself_gives_way_in_it(app, mode):
    daemon = app(
        """
        $pool = Executors::newFixedExecutor(1, 1, Troupe\\Concurrent\\RejectPolicy::CALLER_RUNS);
        $pool->execute('usleep', 1);
        $pool->execute('usleep', 1);
        echo $pool->submit(function () {
            $other = Executors::common()->submit(fn () => 'gave way');
            usleep(1000);
            return $other->isDone() ? $other->get() : 'blocked';
        })->get();
        """,
        boot=BOOT,
    )
    assert daemon.get().text == "gave way"


@pytest.mark.parametrize("kind", ["fixed", "coroutine", "deferred", "thread"])
def test_each_kind_of_named_executor_counts_its_tasks(app, mode, kind):
    daemon = app(
        "Executors::named('mail')->submit(fn () => 1)->get(); Executors::named('mail')->execute(fn () => gate('task'));",
        boot=BOOT,
        settings={
            "async.workers": 1,
            "executors.mail": {"type": kind, **({"concurrency": 2} if kind == "fixed" else {})},
        },
    )
    daemon.get()
    daemon.reached("task")
    counts = lambda: [daemon.metrics()[f'oxphp_executor_{name}{{pool="mail"}}'] for name in ["active", "finished_total"]]
    assert counts() == [1, 1]
    daemon.open("task")
    daemon.wait_until(lambda: counts() == [0, 2], "the task to be counted")


def test_a_long_call_in_a_script_is_not_reported_as_stuck(tmp_path):
    script = tmp_path / "script.php"
    script.write_text(f"<?php {BOOT} Executors::common()->execute('print_r', 'done'); usleep(200000);")
    ran = subprocess.run(
        [TROUPE, "run", "--config", write_settings(tmp_path / "troupe.yaml", {"php.stuck_timeout": "10ms"}), script],
        env=environment({}),
        capture_output=True,
        text=True,
        timeout=PATIENCE,
    )
    assert (ran.stdout, ran.stderr) == ("done", "")


def test_preloading_takes_async_methods_but_has_no_worker_to_run_them(serve, tmp_path):
    preload = tmp_path / "preload.php"
    preload.write_text(
        rf"""<?php {BOOT}
        class Early {{ #[Troupe\Concurrent\Async] static function greet(): void {{ error_log('greeted'); }} }}
        $calls = [
            Early::greet(...), (new CompletableFuture())->get(...), Executors::common()->awaitTermination(...),
            fn () => oxphp_sleep(1), fn () => oxphp_async(fn () => 1), fn () => new OxPHP\Shared\Channel(1),
            fn () => new OxPHP\Shared\Counter(), 'oxphp_worker_id', 'oxphp_server_info', 'OxPHP\Server\Worker::current',
        ];
        foreach ($calls as $call) {{
            try {{ $call(); }} catch (Error $error) {{ error_log($error->getMessage()); }}
        }}
        error_log(json_encode([oxphp_is_worker(), oxphp_request_id(), getallheaders(), oxphp_is_streaming()]));
        """
    )
    daemon = serve(
        {"page.php": "<?php Early::greet(); error_log('returned');"},
        ini={"opcache.preload": str(preload), "opcache.preload_user": getpass.getuser()},
    )
    assert daemon.log().count("opcache.preload runs before there is one") == 10
    assert '[false,"",[],false]' in daemon.log()
    daemon.get("/page.php")
    daemon.wait_for_log("(?s)returned.*greeted")


def test_a_deferred_task_that_has_run_leaves_nothing_behind(app, mode, frees_at_once):
    daemon = app("""
    $pool = Troupe\\Concurrent\\Executors::newDeferredExecutor();
    for ($sum = $n = 0; $n < $_GET['n']; $n++) {
        $sum += $pool->submit(fn () => 1)->get();
    }
    echo $sum;
    """)
    assert daemon.get("/?n=1000").text == "1000"
    before = daemon.memory()
    assert daemon.get("/?n=200000").text == "200000"
    assert daemon.memory("VmHWM") - before < 16 << 20
