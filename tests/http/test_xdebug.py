"""Xdebug, against the IDE's side of its protocol."""

import time

import pytest

from harness.dbgp import Ide
from harness.installation import run_troupe

SUM = """<?php
function total($first) {
    $sum = $first + 1;
    oxphp_usleep(1000);
    $sum *= 10;
    return $sum;
}
"""
BOOT = "require __DIR__ . '/sum.php';"


@pytest.fixture
def ide():
    listening = Ide()
    yield listening
    listening.close()


@pytest.fixture
def debugged(app, ide):
    """As `app`, with Xdebug and sum.php."""

    def start(code="echo total((int) $_GET['n']);", *, ini=None, **options):
        ini = {"extension": ["xdebug"], "xdebug.mode": "debug", **ide.ini, **(ini or {})}
        return app(code, **{"boot": BOOT, "files": {"sum.php": SUM}, **options}, ini=ini)

    return start


def stopped_in_total(daemon, ide, line=3):
    session = ide.accept()
    # As PhpStorm and VS Code do.
    session.ask("feature_set", "-n resolved_breakpoints -v 1")
    session.break_at(daemon.root / "sum.php", line)
    assert session.go("run") == line
    return session


@pytest.mark.parametrize("xdebug_mode", ["debug", "debug,develop"])
def test_a_trigger_debugs_that_request_alone(debugged, ide, mode, xdebug_mode):
    daemon = debugged(ini={"xdebug.mode": xdebug_mode})
    for query, headers in [("&XDEBUG_TRIGGER=key", None), ("", {"Cookie": "XDEBUG_SESSION=key"}), ("&XDEBUG_SESSION_START=key", None)]:
        assert daemon.get("/?n=1").text == "20" and not ide.is_called()
        asked = daemon.begin(f"/?n=4{query}", headers)
        session = stopped_in_total(daemon, ide)
        assert (session.init.get("idekey"), session.stack()[0], session.value("$first")) == ("key", "total", "4")
        assert [session.go("step_over") for _ in range(3)] == [4, 5, 6]
        assert session.value("$sum") == "50"
        session.finish()
        assert asked.response().text == "50"


def test_a_neighbour_passes_the_breakpoints_of_a_request_that_waits(debugged, ide):
    daemon = debugged("isset($_GET['XDEBUG_TRIGGER']) && gate('wait'); echo total((int) $_GET['n']);")
    asked = daemon.begin("/?n=4&XDEBUG_TRIGGER=1")
    session = ide.accept()
    session.break_at(daemon.root / "sum.php", 3)
    session.send("run")
    daemon.reached("wait")
    assert daemon.get("/?n=1").text == "20"
    daemon.open("wait")
    assert (session.stop(), session.value("$first")) == (3, "4")
    session.finish()
    assert asked.response().text == "50"


def test_a_wrong_trigger_value_starts_nothing(debugged, ide, mode):
    daemon = debugged(ini={"xdebug.trigger_value": "secret"})
    assert daemon.get("/?n=1&XDEBUG_TRIGGER=guess").text == "20" and not ide.is_called()


@pytest.mark.parametrize("ending", ["detach", "stop", "hang up"])
def test_the_ide_may_leave_early(debugged, ide, mode, ending):
    daemon = debugged()
    for _ in range(2):
        asked = daemon.begin("/?n=4&XDEBUG_TRIGGER=1")
        session = stopped_in_total(daemon, ide)
        if ending != "hang up":
            session.ask(ending)
        session.close()
        assert asked.response().text == ("" if ending == "stop" else "50")
    assert daemon.get("/?n=1").text == "20"


def test_stops_outlast_the_time_limits(debugged, ide, mode):
    daemon = debugged(
        "try { throw new LogicException(); } catch (Exception) { echo total(4 + $undefined); }",
        settings={"php.request_timeout": "1s", "php.stuck_timeout": "100ms"},
    )
    asked = daemon.begin("/?XDEBUG_TRIGGER=1")
    session = ide.accept()
    for name in ("LogicException", "Warning"):
        session.ask("breakpoint_set", f"-t exception -x {name}")
    session.break_at(daemon.root / "sum.php", 3)
    for line in (5, 5, 3):
        assert session.go("run") == line
        # The passing of time is what is tested.
        time.sleep(0.5)
    session.finish()
    assert asked.response().text == "50" and "stuck" not in daemon.log()


def test_a_task_can_ask_for_the_debugger(debugged, ide, mode):
    daemon = debugged("$n = 7; echo oxphp_async_await(oxphp_async(function () use ($n) { xdebug_break(); return $n; }));", settings={"async.workers": 1})
    asked = daemon.begin()
    session = ide.accept()
    assert session.go("run") == 5 and session.value("$n") == "7"
    session.finish()
    assert asked.response().text == "7"


def test_develop_mode_with_fibers_and_tasks(debugged, mode):
    daemon = debugged(
        """
        global $lasting;
        $lasting ??= new Fiber(function () { for ($n = 0; $n < 3; $n++) Fiber::suspend(); });
        $lasting->isStarted() ? $lasting->isSuspended() && $lasting->resume() : $lasting->start();
        $own = new Fiber(fn () => total(Fiber::suspend(total(1))));
        $own->resume($own->start());
        $task = oxphp_async(function () { oxphp_usleep(1000); return array_column(xdebug_get_function_stack(), 'function'); });
        $failing = oxphp_async(fn () => throw new LogicException('no'));
        try { oxphp_async_await($failing); } catch (Throwable $thrown) {}
        $future = Troupe\\Concurrent\\Executors::common()->submit(fn () => total(2));
        echo json_encode([$own->getReturn(), count(oxphp_async_await($task)), isset($thrown), $future->get()]);
        """,
        ini={"xdebug.mode": "develop"},
        settings={"php.workers": 2, "async.workers": 2},
    )
    assert {each.text for each in daemon.get_all(["/"] * 24)} == {"[210,1,true,30]"}


@pytest.mark.parametrize("xdebug_mode", ["develop", "debug", "off"])
def test_a_fatal_error_spares_the_neighbours(debugged, xdebug_mode):
    daemon = debugged(
        """
        if ($_GET) eval('class Twice {} class Twice {}');
        $own = new class { function __destruct() { echo 'destructed'; } };
        gate('wait');
        """,
        ini={"xdebug.mode": xdebug_mode},
    )
    neighbour = daemon.begin()
    daemon.reached("wait")
    assert daemon.get("/?fatal").status == 500
    daemon.open("wait")
    assert neighbour.response().text == "destructed"
    assert daemon.log().count("Cannot redeclare class Twice") == 1
    assert ("Stack trace" in daemon.log()) == (xdebug_mode == "develop")


def test_the_php_command_takes_it_from_the_settings(tmp_path):
    (tmp_path / "troupe.yaml").write_text("php: {ini: {extension: [xdebug], xdebug.mode: coverage}}")
    ran = run_troupe(tmp_path, "php", "-r", "echo implode(xdebug_info('mode'));")
    assert (ran.stdout, ran.stderr) == ("coverage", "")


def test_an_ini_file_is_told_what_to_write(tmp_path):
    (tmp_path / "php.ini").write_text("extension=xdebug.so")
    ran = run_troupe(tmp_path, "check", env={"PHPRC": tmp_path, "DOCUMENT_ROOT": "."})
    assert ran.returncode == 1 and "write zend_extension=xdebug.so" in ran.stderr.splitlines()[-1]


@pytest.mark.parametrize("xdebug_mode", ["profile", "trace"])
def test_a_trigger_writes_a_file_of_that_request(debugged, mode, tmp_path, xdebug_mode):
    ini = {"xdebug.mode": xdebug_mode, "xdebug.start_with_request": "trigger", "xdebug.output_dir": str(tmp_path)}
    daemon = debugged(ini=ini)
    assert daemon.get("/?n=1").text == "20" and not any(tmp_path.iterdir())
    assert daemon.get("/?n=4&XDEBUG_TRIGGER=1").text == "50"
    daemon.wait_until(lambda: any("total" in each.read_text() for each in tmp_path.iterdir()), "the file")


def test_coverage_is_of_one_request(debugged, mode):
    daemon = debugged(
        "ini_set('precision', '9'); xdebug_start_code_coverage(); $_GET && total(1); echo json_encode(array_keys(xdebug_get_code_coverage()[__DIR__ . '/sum.php'] ?? []));",
        ini={"xdebug.mode": "coverage"},
    )
    assert [each.json() for each in daemon.get_all(["/?run", "/"])] == [[3, 4, 5, 6], []]


def test_files_are_never_compressed_since_those_are_closed_twice(debugged, mode, tmp_path):
    daemon = debugged(
        """$was = ini_set('xdebug.use_compression', '1');
        $file = xdebug_start_trace();
        xdebug_stop_trace();
        echo json_encode([$was, ini_get('xdebug.use_compression'), file_get_contents($file, length: 11)]);""",
        ini={"xdebug.mode": "trace", "xdebug.output_dir": str(tmp_path), "xdebug.use_compression": 1},
    )
    assert daemon.get("/").json() == [False, "0", "TRACE START"]


@pytest.mark.parametrize("xdebug_mode", ["develop,debug,coverage", "profile", "trace"])
def test_requests_that_end_in_every_way_at_once(debugged, mode, tmp_path, xdebug_mode):
    endings = {
        "throw new Exception();": (500, ""),
        "exit('bye');": (200, "bye"),
        "eval('class Twice {} class Twice {}');": (500, ""),
        "ini_set('memory_limit', '8M'); for (;;) $all[] = str_repeat('a', 100000);": (500, ""),
        "try { new SoapClient('/nonexistent.wsdl'); } catch (SoapFault) { echo 'caught'; }": (200, "caught"),
        "($GLOBALS['kept'] = new Fiber(fn () => Fiber::suspend(total(1))))->start();": (200, ""),
        "echo oxphp_async_await(oxphp_async(fn () => 6));": (200, "6"),
        "register_shutdown_function(fn () => print total(1));": (200, "20"),
    }
    cases = "".join(f"case {n}: {code} break;\n" for n, code in enumerate(endings))
    daemon = debugged(
        f"total(0); switch ($_GET['n']) {{ {cases} }}",
        ini={"extension": ["xdebug", "soap"], "xdebug.mode": xdebug_mode, "xdebug.output_dir": str(tmp_path)},
        settings={"php.workers": 2, "async.workers": 1},
    )
    answers = daemon.get_all([f"/?n={n}" for n in range(len(endings))] * 4)
    assert [(each.status, each.text) for each in answers] == [*endings.values()] * 4
    assert daemon.stop() == 0 and "crashed" not in daemon.log()
