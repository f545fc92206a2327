"""`/debug/top` and `troupe top`: what everything is doing, and who holds it up."""

import fcntl
import os
import pty
import select
import signal
import socket
import struct
import subprocess
import termios

import pytest

from harness.program import PATIENCE, TROUPE, environment, write_settings
from harness.upstream import running_upstream

BOOT = r"""
use OxPHP\Shared\{Mutex, Once, Registry};
use Troupe\Concurrent\Executors;
function busy() { mark('busy'); while (!file_exists(getenv('GATES') . '/busy.open')); }
"""
WAITS = {"state": "waiting", "call": "oxphp_usleep()"}


def row(daemon, **wanted):
    """Waits for a row like this. `held_by` then has the rows themselves."""

    def find():
        rows = daemon.internal("/debug/top").json()["rows"]
        print([{**each, "stack": ...} for each in rows])
        for each in rows:
            if wanted.items() <= each.items():
                return {**each, "held_by": [rows[number - 1] for number in each["held_by"]]}
        return None

    return daemon.wait_until(find, f"a row with {wanted}")


def holders(daemon, key, **wanted):
    return [each[key] for each in row(daemon, state="waiting", **wanted)["held_by"]]


def top(home, *words):
    return subprocess.run([TROUPE, "top", *map(str, words)], cwd=home, env=environment({}), capture_output=True, text=True, timeout=PATIENCE)


def address_of(daemon):
    return "{}:{}".format(*daemon.internal_address)


# States


def test_a_request_is_running_or_waiting(app, mode, engine):
    daemon = app("gate('first'); busy();", boot=BOOT)
    assert daemon.internal("/debug/top").json() == {"total": 0, "rows": []}
    call = daemon.begin("/cart?token=secret", {"X-Request-ID": "mine"})
    waiting = row(daemon, name="GET /cart", kind="request", thread="request-0", request_id="mine", **WAITS)
    assert [each["function"] for each in waiting["stack"][:2]] == ["oxphp_usleep", "gate"]
    daemon.open("first")
    daemon.reached("busy")
    assert "busy" in [each["function"] for each in row(daemon, name="GET /cart", state="running")["stack"]]
    daemon.open("busy")
    call.response()
    daemon.wait_until(lambda: daemon.internal("/debug/top").json()["total"] == 0, "no rows")


def test_a_wait_inside_a_fiber_and_generators_has_its_whole_stack(app, mode):
    boot = "function inner() { yield gate('held'); } function outer() { yield from inner(); }"
    daemon = app("(new Fiber(fn () => iterator_to_array(outer())))->start();", boot=boot)
    call = daemon.begin()
    functions = [each["function"] for each in row(daemon, **WAITS)["stack"]]
    assert functions[1:5] == ["gate", "inner", "outer", "iterator_to_array"] and "Fiber::start" in functions
    daemon.open("held")
    assert call.response().status == 200


def test_a_thread_in_a_blocking_call_is_blocked(app, mode, tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    daemon = app(f"file_get_contents('{pipe}');")
    call = daemon.begin("/stuck?token=secret")
    with pipe.open("w"):
        name = row(daemon, state="blocked", kind="thread", thread="request-0")["name"]
    assert "GET /stuck" in name and "secret" not in name
    assert call.response().status == 200


def test_jobs_and_services_are_listed(job_host):
    service = "<?php require getenv('GATES_PHP'); gate('service');"
    host = job_host({"services": [{"script": "public/service.php"}]}, files={"service.php": service})
    host.push("held")
    row(host, kind="job", name="held", **WAITS)
    row(host, kind="service", name=str(host.root / "service.php"), **WAITS)


# Holders


@pytest.mark.parametrize(
    "take, call",
    [
        ("Registry::mutex('m', fn () => new Mutex)->withLock", r"OxPHP\Shared\Mutex::withLock()"),
        ("Registry::once('o', fn () => new Once)->getOrInit", r"OxPHP\Shared\Once::getOrInit()"),
    ],
    ids=["mutex", "once"],
)
def test_a_lock_is_held_by_a_request(app, mode, take, call):
    daemon = app(f"{take}(fn () => gate('held'));", boot=BOOT, settings={"php.workers": 2})
    daemon.begin("/holder")
    daemon.reached("held")
    daemon.begin("/waiter")
    daemon.wait_until(lambda: holders(daemon, "name", name="GET /waiter", call=call) == ["GET /holder"], "the holder")


def test_a_promise_is_held_by_its_tasks(app, mode):
    code = "oxphp_async_await_all([oxphp_async(fn () => gate('a')), oxphp_async(fn () => gate('b'))]);"
    daemon = app(code, settings={"async.workers": 1, "async.bootstrap": "public/boot.php"}, files={"boot.php": "<?php require getenv('GATES_PHP');"})
    daemon.begin()
    daemon.reached("a")
    daemon.reached("b")
    assert holders(daemon, "kind", call="oxphp_async_await_all()") == ["task", "task"]


def test_a_future_is_held_by_its_executors_task(app, mode):
    daemon = app("Executors::common()->submit(fn () => gate('held'))->get();", boot=BOOT)
    daemon.begin()
    daemon.reached("held")
    assert holders(daemon, "kind", kind="request") == ["executor"]


@pytest.mark.parametrize("hold", ["$db->beginTransaction(); gate('held'); $db->commit();", "mark('held'); $db->query('SELECT pg_advisory_lock(7401)');"], ids=["transaction", "query"])
def test_a_shared_connection_is_held_by_its_user(app, postgres, hold):
    connect = f"new PDO('pgsql:host=127.0.0.1;port={postgres.port}', 'postgres', '')"
    code = f"""static $db, $other;
    if ($_SERVER['REQUEST_URI'] === '/waiter') return $db->query('SELECT 1');
    if ($_SERVER['REQUEST_URI'] === '/release') return $other = null;
    [$db, $other] = [{connect}, {connect}];
    $other->query('SELECT pg_advisory_lock(7401)');
    {hold}"""
    daemon = app(code, settings={"php.hooks": "all"})
    daemon.begin("/holder")
    daemon.reached("held")
    daemon.begin("/waiter")
    assert holders(daemon, "name", name="GET /waiter", call="PDO::query()") == ["GET /holder"]
    daemon.get("/release")


def test_a_curl_handle_is_held_by_its_user(app):
    with running_upstream() as upstream:
        daemon = app(f"static $curl = curl_init('{upstream.url}/held/x'); curl_exec($curl);", settings={"php.hooks": "all"})
        daemon.begin("/holder")
        daemon.wait_until(lambda: upstream.arrived, "the transfer")
        waiter = daemon.begin("/waiter")
        assert holders(daemon, "name", name="GET /waiter", call="curl_exec()") == ["GET /holder"]
        upstream.release.set()
        waiter.response()


def test_a_limit_keeps_those_that_hold_others_up(app):
    daemon = app("$_GET ? gate('old') : Executors::common()->submit(fn () => gate('held'))->get();", boot=BOOT)
    daemon.begin("/?old")
    daemon.reached("old")
    daemon.begin()
    daemon.reached("held")
    shown = daemon.internal("/debug/top?limit=1").json()
    assert (shown["total"], [each["kind"] for each in shown["rows"]]) == (3, ["executor"])
    assert [daemon.internal(f"/debug/top?{query}").status for query in ("limit=0", "limit=1001", "limit=x", "format=xml")] == [400] * 4


# The command


def test_the_command_prints_a_table_with_no_control_characters(app):
    code = "Executors::common()->submit(fn () => require __DIR__ . \"/\\e[2J.php\")->get();"
    daemon = app(code, boot=BOOT, files={"\x1b[2J.php": "<?php mark('held'); while (!is_file(getenv('GATES') . '/held.open')) oxphp_usleep(2000);"})
    daemon.begin("/cart")
    daemon.reached("held")
    for address in address_of(daemon), daemon.internal_address[1]:
        ran = top(daemon.home, "--address", address)
        count, _, heading, task, request = ran.stdout.splitlines()
        assert (ran.returncode, count) == (0, "2 in progress, 2 shown")
        assert heading.split() == ["#", "THREAD", "KIND", "STATE", "AGE", "WHAT"]
        assert task.split()[:3] == ["1", "request-0", "executor"] and "\x1b" not in task
        assert "GET /cart in " in request and f"::get() held by #1 at {daemon.root}/index.php:" in request


def test_the_command_finds_a_unix_socket_in_the_settings(serve, tmp_path_factory):
    address = f"unix:{tmp_path_factory.mktemp('top')}/s"
    daemon = serve(settings={"internal.listen": address}, env={"INTERNAL_ADDR": address})
    assert top(daemon.home, "--config", daemon.config).stdout.startswith("0 in progress")


def test_on_a_terminal_it_fits_the_screen_and_redraws(app):
    daemon = app("gate('held');")
    daemon.begin("/" + "x" * 100)
    daemon.reached("held")
    screen, terminal = pty.openpty()
    fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("4H", 24, 70, 0, 0))
    command = [TROUPE, "top", "--address", address_of(daemon)]
    with subprocess.Popen(command, env=environment({}), stdout=terminal) as watching:
        shown = b""
        while shown.count(b"\x1b[H\x1b[J") < 2 and select.select([screen], [], [], PATIENCE)[0]:
            shown += os.read(screen, 4096)
        watching.send_signal(signal.SIGTERM)
    _, first, _ = shown.decode().split("\x1b[H\x1b[J")
    assert "GET /xxx" in first and max(map(len, first.splitlines())) == 70
    assert subprocess.run([*command, "--once"], env=environment({}), stdout=terminal, timeout=PATIENCE).returncode == 0
    os.close(screen)
    os.close(terminal)


def test_the_command_says_when_the_internal_server_is_off_or_away(tmp_path):
    ran = top(tmp_path, "--config", write_settings(tmp_path / "troupe.yaml", {"internal.listen": "off"}))
    assert ran.returncode == 1 and "internal.listen is off" in ran.stderr
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        address = "{}:{}".format(*reserved.getsockname())
        ran = top(tmp_path, "--address", address)
    assert ran.returncode == 1 and f"cannot ask the internal server at {address}" in ran.stderr
