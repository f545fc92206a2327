"""Notification, the watchdog and socket activation."""

import os
import signal
import socket
import subprocess
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest

from harness.client import Connection, encode_request
from harness.program import PATIENCE, TROUPE, environment, wait_until
from harness.systemd import NotifySocket

READY = {"READY": "1", "STATUS": "Serving"}
WATCHDOG_SECONDS = 0.2

# Passes on the socket that is its standard input, as systemd would.
PASS_SOCKET = ["sh", "-c", 'LISTEN_PID=$$ LISTEN_FDS=1 exec "$@" 3<&0 </dev/null', "sh"]


@pytest.fixture
def systemd(tmp_path_factory):
    with NotifySocket(tmp_path_factory.mktemp("run") / "notify") as manager:
        yield manager


@pytest.fixture
def service(systemd, app):
    """Like `app`, with a notify socket and a watchdog."""

    def start(code, env=None, **options):
        given = {"NOTIFY_SOCKET": systemd.address, "WATCHDOG_USEC": int(WATCHDOG_SECONDS * 1e6)}
        return app(code, env=given | (env or {}), **options)

    return start


def wait_for_states(systemd, count):
    wait_until(lambda: len(systemd.states()) >= count, f"{count} notifications")
    return systemd.states()


def wait_for_pings(systemd):
    """More of them than fit in the watchdog's time."""
    wanted = systemd.pings() + 12
    wait_until(lambda: systemd.pings() >= wanted, "the watchdog's pings")


def wait_for_silence(systemd):
    wait_until(lambda: time.monotonic() - systemd.heard_at > 5 * WATCHDOG_SECONDS, "the pings to stop")


# Notification


def test_it_is_ready_only_when_the_workers_have_booted(service, systemd):
    daemon = service("echo 'up';", boot="gate('boot');", started=False)
    daemon.launch()
    daemon.reached("boot")
    systemd.catch_up()
    assert systemd.messages == []

    daemon.open("boot")
    assert wait_for_states(systemd, 1) == [READY]
    daemon.find_addresses()
    assert daemon.get().text == "up"

    daemon.terminate()
    stopping = wait_for_states(systemd, 2)[1]
    assert (stopping["STOPPING"], stopping["EXTEND_TIMEOUT_USEC"]) == ("1", str((25 + 15) * 10**6))


def test_the_notify_socket_may_be_abstract(app):
    with NotifySocket(f"@troupe-test-{uuid.uuid4()}") as systemd:
        daemon = app("", env={"NOTIFY_SOCKET": systemd.address})
        assert wait_for_states(systemd, 1) == [READY]
        daemon.stop()
        systemd.catch_up()
        assert systemd.pings() == 0


def test_a_reload_is_announced_and_the_pings_go_on(service, systemd):
    daemon = service("", boot="is_file(__DIR__ . '/slow') && gate('boot');")
    daemon.write("slow", "")
    before = time.monotonic_ns() // 1000
    daemon.process.send_signal(signal.SIGHUP)
    daemon.reached("boot")
    wait_for_pings(systemd)

    _, reloading = systemd.states()
    assert reloading["RELOADING"] == "1"
    assert before <= int(reloading["MONOTONIC_USEC"]) <= time.monotonic_ns() // 1000
    daemon.open("boot")
    assert wait_for_states(systemd, 3)[2] == READY


def test_the_status_says_why_a_reload_failed(service, systemd):
    daemon = service("echo 'old';")
    good = daemon.config.read_text()
    daemon.config.write_text("php:\n  wokers: 1\n")
    daemon.reload()
    failed = wait_for_states(systemd, 3)[2]
    assert failed["READY"] == "1"
    assert 'unknown key "php.wokers"' in failed["STATUS"]

    daemon.config.write_text(good)
    daemon.write("index.php", r'<?php throw new Exception("no\nMAINPID=1\n" . str_repeat("\xff", 9000));')
    daemon.reload()
    failed = wait_for_states(systemd, 5)[4]
    assert set(failed) == {"READY", "STATUS"}
    assert r"no\nMAINPID=1\n\xff" in failed["STATUS"]
    assert len(failed["STATUS"]) < 4000
    assert daemon.get().text == "old"


# The watchdog


def test_the_pings_go_on_while_it_is_overloaded_and_while_it_drains(service, systemd, mode):
    daemon = service(
        "mark('busy'); while (!file_exists(getenv('GATES') . '/busy.open'));",
        settings={"php.queue_capacity": 1, "php.max_fibers": 1},
    )
    running = daemon.begin()
    daemon.reached("busy")
    daemon.begin()
    daemon.wait_for_metric("oxphp_queue_depth", 1)
    assert daemon.get().status == 529
    wait_for_pings(systemd)

    daemon.terminate()
    daemon.wait_for_log("draining")
    wait_for_pings(systemd)
    daemon.open("busy")
    assert running.response().status == 200


def test_the_pings_stop_while_it_is_unhealthy(service, systemd, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    daemon = service(
        "fopen(getenv('PIPE'), 'r');",
        env={"PIPE": tmp_path / "pipe"},
        settings={"php.stuck_timeout": "100ms", "php.max_stuck_workers": 0},
    )
    wait_for_pings(systemd)
    stuck = daemon.begin()
    daemon.wait_for_log("watchdog gets no pings: too many threads are stuck")
    wait_for_silence(systemd)

    with (tmp_path / "pipe").open("w"):
        assert stuck.response().status == 200
    wait_for_pings(systemd)


def test_the_pings_stop_while_an_io_thread_is_blocked(service, systemd, tmp_path_factory):
    address = str(tmp_path_factory.mktemp("run") / "http")
    daemon = service("", env={"LISTEN_ADDR": f"unix:{address}", "ACCESS_LOG": "all"}, started=False)
    daemon.launch(stderr=subprocess.PIPE, pipesize=4096)
    wait_for_pings(systemd)

    # Nobody reads the log, and this request's line is more than the pipe holds.
    with Connection(address) as client:
        client.request("GET", "/?" + "a" * 30_000)
    wait_for_silence(systemd)

    with ThreadPoolExecutor() as reader:
        log = reader.submit(daemon.process.stderr.read)
        try:
            wait_for_pings(systemd)
        finally:
            daemon.stop()
        assert b"watchdog gets no pings: an I/O thread does not answer" in log.result()


def test_another_processs_watchdog_and_sockets_are_left_alone(service, systemd):
    daemon = service("echo 'up';", env={"WATCHDOG_PID": 1, "LISTEN_PID": 1, "LISTEN_FDS": 1})
    assert daemon.get().text == "up"
    daemon.stop()
    systemd.catch_up()
    assert systemd.pings() == 0


# Socket activation


def free_address():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()


def activate(daemon, addresses, *options):
    """Has systemd-socket-activate listen, and returns the connection that starts the daemon."""
    listens = [f"--listen={each if isinstance(each, str) else '%s:%d' % each}" for each in addresses]
    variables = [f"--setenv={name}" for name in environment(daemon.env)]
    daemon.launch(["systemd-socket-activate", *listens, *variables, *options])
    daemon.wait_for_log(rf"Listening on .* as {2 + len(addresses)}\.")
    return Connection(addresses[0])


@pytest.fixture(params=["tcp", "unix"])
def new_address(request, tmp_path_factory):
    return free_address if request.param == "tcp" else lambda: str(tmp_path_factory.mktemp("run") / "socket")


def test_sockets_are_told_apart_by_name(app, new_address):
    daemon = app("echo $_SERVER['REMOTE_ADDR'];", started=False)
    internal, http = new_address(), new_address()
    with activate(daemon, [internal, http], "--fdname=internal:http") as first:
        assert first.request("GET", "/readyz").text == "readiness"
    daemon.find_addresses()
    assert (daemon.address, daemon.internal_address) == (http, internal)
    assert daemon.get().text == "127.0.0.1"


@pytest.mark.parametrize("options", [[], ["--fdname=troupe.socket"]], ids=["no name", "the unit's name"])
def test_an_unnamed_socket_is_the_site(app, new_address, options):
    daemon = app("echo 'site';", started=False)
    with activate(daemon, [new_address()], *options) as first:
        assert first.request("GET", "/").text == "site"
    daemon.find_addresses()
    assert daemon.internal("/healthz").status == 200


@pytest.mark.parametrize(
    "names, error",
    [("http:web", '"web" has no use; set FileDescriptorName='), ("internal:internal", '"internal" is one too many')],
)
def test_a_socket_that_has_no_use_is_an_error(app, names, error):
    daemon = app("", started=False)
    with activate(daemon, [free_address(), free_address()], f"--fdname={names}"):
        assert daemon.wait() == 1
    assert f"troupe: the inherited socket {error}" in daemon.log()
    daemon.start()


def test_a_socket_that_does_not_listen_is_an_error():
    with socket.socket(type=socket.SOCK_DGRAM) as given:
        result = subprocess.run(
            [*PASS_SOCKET, TROUPE, "serve"], stdin=given, env=environment({}), capture_output=True, timeout=PATIENCE
        )
    assert result.returncode == 1
    assert b"is not a listening stream socket" in result.stderr


def test_php_and_its_children_get_none_of_it(service, mode):
    daemon = service(
        "echo json_encode([$_SERVER, getenv()]), shell_exec('env; ls -l /proc/self/fd');", started=False
    )
    addresses = [free_address(), free_address()]
    with activate(daemon, addresses, "--fdname=http:internal") as first:
        seen = first.request("GET", "/").text
    assert "\nGATES=" in seen and " 1 -> pipe:" in seen
    for word in ("NOTIFY_SOCKET", "WATCHDOG_", "LISTEN_FD", "LISTEN_PID", "socket:["):
        assert word not in seen


@pytest.fixture
def held(new_address):
    """A listening socket that outlasts the daemons, as systemd's does."""
    address = new_address()
    family = socket.AF_UNIX if isinstance(address, str) else socket.AF_INET
    with socket.create_server(address, family=family) as listening:
        yield listening


def test_a_client_that_comes_between_two_daemons_is_served_by_the_second(app, held):
    daemon = app("echo getmypid();", started=False)
    daemon.start(PASS_SOCKET, stdin=held)
    assert daemon.address == held.getsockname()
    assert daemon.get().text == str(daemon.server())
    assert daemon.stop() == 0

    waiting = daemon.begin()
    daemon.start(PASS_SOCKET, stdin=held)
    assert waiting.response().text == str(daemon.server())


def test_restarts_under_load_fail_no_request(app, held, mode):
    daemon = app("echo getmypid();", started=False)
    answers, enough = [], Event()

    def ask():
        while not enough.is_set():
            with Connection(held.getsockname()) as client:
                response = client.send(encode_request("GET", "/")).response()
                answers.append((response.status, response.text))

    with ThreadPoolExecutor() as pool:
        clients = [pool.submit(ask) for _ in range(4)]
        try:
            for _ in range(4):
                assert daemon.stop() in (None, 0)
                daemon.start(PASS_SOCKET, stdin=held)
                wait_until(lambda: answers.count((200, str(daemon.server()))) > 20, "answers")
        finally:
            enough.set()
    assert [client.exception() for client in clients] == [None] * 4
    assert {status for status, _ in answers} == {200}
