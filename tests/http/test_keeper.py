"""The process that operators know: its servers, its listeners, `troupe reload` and upgrades."""

import json
import os
import re
import signal
import socket
import subprocess
from pathlib import Path

import pytest

from harness.client import encode_request
from harness.daemon import children_of
from harness.program import PATIENCE, TROUPE, wait_until

COUNT = r"echo OxPHP\Shared\Registry::counter('n', fn () => new OxPHP\Shared\Counter())->add();"


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()[0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


def change(daemon, section, **values):
    tree = json.loads(daemon.config.read_text())
    tree.setdefault(section, {}).update(values)
    daemon.config.write_text(json.dumps(tree))


def test_troupe_reload_waits_and_fails_with_the_reason(app):
    daemon = app("echo 'old';")
    daemon.write("index.php", "<?php throw new Exception('no database');")
    status, message = daemon.run_reload()
    assert status == 1 and re.fullmatch(r"troupe: the reload failed: request worker 0 did not boot: .*no database.*\n", message)
    assert daemon.get().text == "old"

    daemon.write("index.php", "<?php oxphp_worker(fn () => print 'new');")
    assert daemon.run_reload() == (0, "")
    assert daemon.get().text == "new"


def test_troupe_reload_does_not_guess_between_daemons(app):
    pids = [app("").process.pid for _ in range(2)]
    unsure = subprocess.run([TROUPE, "reload"], capture_output=True, text=True)
    assert unsure.returncode == 1 and "several daemons are running" in unsure.stderr
    assert set(pids) <= set(map(int, re.findall(r"\d+", unsure.stderr)))
    wrong = subprocess.run([TROUPE, "reload", str(os.getpid())], capture_output=True, text=True)
    assert (wrong.returncode, wrong.stderr) == (1, f"troupe: found no troupe serve with pid {os.getpid()} that this user may reload\n")


def test_a_server_does_not_start_by_hand():
    ran = subprocess.run([TROUPE, "server"], capture_output=True, text=True)
    assert (ran.returncode, ran.stderr) == (1, "troupe: only troupe serve starts a server process\n")


def test_php_ini_and_extensions_follow_a_reload(app, mode, faulty):
    daemon = app("echo ini_get('post_max_size'), function_exists('fault') ? ' loaded' : '';", ini={"post_max_size": "1M"})
    assert daemon.get().text == "1M"
    change(daemon, "php", ini={"post_max_size": "2M", **faulty})
    assert daemon.run_reload() == (0, "")
    assert daemon.get().text == "2M loaded"


def test_the_listener_can_move_and_a_busy_address_changes_nothing(app, tmp_path_factory):
    first, second = (str(tmp_path_factory.mktemp("run") / "socket") for _ in range(2))
    daemon = app(COUNT, settings={"http.listen": f"unix:{first}"}, started=False)
    del daemon.env["LISTEN_ADDR"]
    daemon.start()
    with socket.create_server(("127.0.0.1", 0)) as busy:
        change(daemon, "http", listen="%s:%d" % busy.getsockname())
        assert "http.listen: cannot listen on 127.0.0.1" in daemon.run_reload()[1]
    assert daemon.get().text == "1"

    change(daemon, "http", listen=f"unix:{second}")
    assert daemon.run_reload() == (0, "")
    daemon.address = second
    assert (daemon.get().text, os.path.exists(first)) == ("2", False)


def test_an_upgrade_replaces_both_processes_under_the_same_pid(app, mode):
    daemon = app("isset($_GET['slow']) && gate('slow');" + COUNT, started=False)
    daemon.use_own_binary()
    daemon.start()
    slow = daemon.begin("/?slow")
    daemon.reached("slow")

    daemon.upgrade()
    assert daemon.run_reload() == (0, "")
    daemon.wait_for_log("the keeper now runs Troupe")
    daemon.open("slow")
    assert slow.response().text == "1"
    for pid in (daemon.process.pid, daemon.server()):
        assert os.path.samefile(f"/proc/{pid}/exe", daemon.program)
    assert daemon.run_reload() == (0, "")
    assert daemon.get().text == "2"
    daemon.wait_for_metric('oxphp_reloads_total{result="ok"}', 2)


@pytest.mark.parametrize("binary, why", [(b"\x7fELF half a download", "cannot run"), (b"#!/bin/sh\nexit 3", "exited with status 3")])
def test_a_binary_that_does_not_start_changes_nothing(app, binary, why):
    daemon = app(COUNT, started=False)
    daemon.use_own_binary()
    daemon.start()
    assert daemon.get().text == "1"
    daemon.program.unlink()
    daemon.program.write_bytes(binary)
    daemon.program.chmod(0o755)
    status, message = daemon.run_reload()
    assert status == 1 and why in message
    assert daemon.get().text == "2"


def test_a_server_that_is_killed_is_replaced_behind_the_same_listeners(app, mode):
    daemon = app("echo getmypid();")
    for lost in range(1, 4):
        killed = daemon.server()
        os.kill(killed, signal.SIGKILL)
        wait_until(lambda: not is_running(killed), "its end")
        assert daemon.get().text == str(daemon.server())
        assert daemon.metrics()["oxphp_servers_lost_total"] == lost
    assert "the server process was killed by SIGKILL" in daemon.log()


def test_clients_wait_while_no_server_can_start_and_an_old_one_drains(app):
    daemon = app("isset($_GET['slow']) && gate('slow'); echo 'up';", boot="is_file(__DIR__ . '/down') && exit;")
    daemon.begin("/?slow")
    daemon.reached("slow")
    assert daemon.run_reload() == (0, "")
    down = daemon.write("down", "")
    os.kill(daemon.servers()[1], signal.SIGKILL)
    daemon.wait_for_log("(no server is running: request worker 0 did not boot(.|\n)*){2}")
    waiting = daemon.begin()
    down.unlink()
    assert waiting.response().text == "up"


def test_a_server_that_is_killed_during_a_reload_starts_it_over(app):
    daemon = app(COUNT, boot="is_file(__DIR__ . '/slow') && gate('boot');")
    old = daemon.server()
    daemon.write("slow", "")
    with subprocess.Popen([TROUPE, "reload", str(daemon.process.pid)]) as reloading:
        daemon.reached("boot")
        os.kill(old, signal.SIGKILL)
        daemon.wait_for_log("was killed by SIGKILL")
        daemon.open("boot")
        assert reloading.wait(PATIENCE) == 0
    assert daemon.get().text == "1"


def test_no_server_outlives_its_keeper(app):
    daemon = app("gate('slow');", boot="is_file(__DIR__ . '/slow') && gate('boot');")
    daemon.begin()
    daemon.reached("slow")
    assert daemon.run_reload() == (0, "")
    daemon.write("slow", "")
    daemon.process.send_signal(signal.SIGHUP)
    daemon.reached("boot")
    servers = daemon.servers()
    assert len(servers) == 3

    daemon.process.kill()
    daemon.wait()
    wait_until(lambda: not any(map(is_running, servers)), "the servers to end")
    daemon.open("boot")
    daemon.start()


def test_a_stop_waits_for_old_servers_too(app, mode):
    daemon = app("gate('slow');" + COUNT + "echo OxPHP\\Shared\\Registry::channel('c', fn () => new OxPHP\\Shared\\Channel(1))->send(1)->status()->name;")
    slow = daemon.begin()
    daemon.reached("slow")
    assert daemon.run_reload() == (0, "")
    servers = daemon.servers()
    daemon.terminate()
    daemon.wait_for_log("draining on SIGTERM")
    daemon.open("slow")
    assert (slow.response().text, daemon.wait()) == ("1Ok", 0)
    assert not any(map(is_running, servers))


def test_a_terminal_s_signals_reach_every_process_and_count_once(app):
    daemon = app("isset($_GET['slow']) && gate('slow'); echo 'done';", started=False)
    daemon.start(start_new_session=True)
    os.killpg(daemon.process.pid, signal.SIGHUP)
    daemon.wait_for_log("reloaded")
    slow = daemon.begin("/?slow")
    daemon.reached("slow")
    os.killpg(daemon.process.pid, signal.SIGINT)
    daemon.wait_for_log("draining on SIGINT")
    daemon.open("slow")
    assert (slow.response().text, daemon.wait()) == ("done", 0)
    assert " error " not in daemon.log()


def test_as_pid_1_it_reaps_orphans_reloads_and_stops(app):
    daemon = app("echo posix_getppid(), ' ', shell_exec('true & echo $!');", started=False)
    daemon.start(["unshare", "--user", "--map-root-user", "--pid", "--fork", "--mount-proc", "--kill-child"])
    [keeper] = daemon.servers()
    assert daemon.get().text.startswith("1 ")
    wait_until(lambda: len(children_of(keeper)) == 1, "the orphan to be reaped")
    inside = ["nsenter", "--target", str(keeper), "--user", "--pid", "--mount", "--preserve-credentials"]
    assert subprocess.run([*inside, TROUPE, "reload"]).returncode == 0
    os.kill(keeper, signal.SIGTERM)
    assert daemon.wait() == 0


def test_connections_that_are_open_at_a_reload_lose_no_request(app, mode):
    daemon = app("echo file_get_contents('php://input');", settings={"php.drain_timeout": "500ms"})
    idle = daemon.connect()
    assert idle.request("POST", "/", body="a").text == "a"
    request = encode_request("POST", "/", body="slow upload")
    uploading = daemon.connect().send(request[:-3])
    daemon.wait_for_metric("oxphp_active_connections", 2)
    assert daemon.run_reload() == (0, "")
    assert idle.at_end()
    answer = uploading.send(request[-3:]).response()
    assert (answer.text, answer.headers["Connection"]) == ("slow upload", "close")


def test_a_download_outlasts_the_drain_time_and_many_reloads(serve):
    daemon = serve({"big.bin": b"x" * (32 << 20)}, settings={"php.drain_timeout": "0s"})
    old = daemon.server()
    download = daemon.begin("/big.bin")
    download.input.peek(1)
    assert daemon.run_reload() == (0, "")
    names = lambda: "".join(each.read_text() for each in Path(f"/proc/{old}/task").glob("*/comm"))
    daemon.wait_until(lambda: "request-" not in names(), "its workers to end")
    assert [daemon.run_reload() for _ in range(10)] == [(0, "")] * 10
    daemon.wait_until(lambda: len(daemon.servers()) == 2, "the servers in between to end")
    assert len(download.response().body) == 32 << 20


def test_old_servers_are_bounded(app):
    daemon = app("gate('slow');", settings={"php.drain_timeout": "1h"})
    slow = daemon.begin()
    daemon.reached("slow")
    assert [daemon.run_reload() for _ in range(8)] == [(0, "")] * 8
    with subprocess.Popen([TROUPE, "reload", str(daemon.process.pid)]) as ninth:
        daemon.wait_for_log("waits until one of 8 old servers has ended")
        assert len(daemon.servers()) == 9
        daemon.open("slow")
        assert (slow.response().status, ninth.wait(PATIENCE)) == (200, 0)


def test_no_counter_falls_at_a_reload(app):
    daemon = app(
        r"isset($_GET['slow']) && gate('slow'); OxPHP\Shared\Registry::channel('c', fn () => new OxPHP\Shared\Channel(9))->send(1);"
    )
    counters = lambda: {name: value for name, value in daemon.metrics().items() if re.search(r"(_total|_bucket|_sum)\b", name) and "objects" not in name}
    slow = daemon.begin("/?slow")
    daemon.reached("slow")
    for _ in range(3):
        daemon.get()
        before = counters()
        assert daemon.run_reload() == (0, "")
        after = counters()
        assert [name for name in before if after.get(name, -1) < before[name]] == []

    # What an old server does later is added when it ends.
    daemon.open("slow")
    slow.response()
    daemon.wait_for_metric('oxphp_responses_by_status_total{status="2xx"}', 4)
    assert [value for name, value in counters().items() if "items_sent" in name] == [4]


def test_a_stop_lets_a_successor_s_consumer_finish_its_item(app):
    boot = """
    $jobs = OxPHP\\Shared\\Registry::channel('jobs', fn () => new OxPHP\\Shared\\Channel(1));
    if (is_file(__DIR__ . '/next')) {
        oxphp_async(function () use ($jobs) { $jobs->recv(); gate('item'); mark('finished'); });
        gate('boot');
    }
    """
    daemon = app("$GLOBALS['jobs']->send(1);", boot=boot, settings={"async.workers": 1})
    daemon.get()
    daemon.write("next", "")
    daemon.process.send_signal(signal.SIGHUP)
    daemon.reached("item")
    daemon.terminate()
    daemon.wait_for_log("draining on SIGTERM")
    for name in ("boot", "item"):
        daemon.open(name)
    assert (daemon.wait(), daemon.has_reached("finished")) == (0, True)


def test_an_old_server_that_dies_as_it_hands_over_fails_the_reload(app):
    daemon = app("echo 'up';", boot="is_file(__DIR__ . '/next') && gate('boot');")
    old = daemon.server()
    daemon.write("next", "")
    with subprocess.Popen([TROUPE, "reload", str(daemon.process.pid)], stderr=subprocess.PIPE, text=True) as reloading:
        daemon.reached("boot")
        os.kill(old, signal.SIGSTOP)
        daemon.open("boot")
        daemon.wait_for_log("listening on(.|\n)*listening on")
        os.kill(old, signal.SIGKILL)
        assert "before it had handed over its Shared entries" in reloading.stderr.read()
    assert (reloading.returncode, daemon.get().text) == (1, "up")
    daemon.wait_for_metric("oxphp_servers_lost_total", 1)
