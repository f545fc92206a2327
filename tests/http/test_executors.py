"""Executors, as requests use them. tests/php/concurrent has the details of the API."""

import pytest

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
        "Executors::common()->execute(function () { try { mark('begun'); (new CompletableFuture())->get(); } finally { mark('unwound'); } });",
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
