"""Limits on size, time, connections and the queue."""

import select
from collections import Counter

import pytest

from harness.client import Connection

pytestmark = pytest.mark.http_versions

POST = "POST / HTTP/1.1\r\nHost: a\r\n"
# /hold keeps the worker until the test opens its gate; any other path leaves a mark.
HOLD = "$name = substr($_SERVER['REQUEST_URI'], 1); $name === 'hold' ? gate($name) : mark($name);"


def busy_daemon(app, **env):
    daemon = app(HOLD, settings={"php.max_fibers": 1}, env=env)
    holder = daemon.begin("/hold")
    daemon.reached("hold")
    return daemon, holder


def test_a_head_past_the_limit_is_refused(app):
    daemon = app("", settings={"http.max_header_bytes": 4096})
    assert daemon.get("/", {"Cookie": "a" * 4000}).status == 200
    assert daemon.get("/", {"Cookie": "a" * 4096}).status == 431
    assert daemon.get("/", [("A", "b")] * 100_000).status == 431
    assert daemon.get("/" + "a" * 4096).status == 414


def test_a_body_past_the_limit_is_refused_and_the_client_can_read_why(app):
    daemon = app("", settings={"http.max_body_bytes": 4096})
    assert daemon.post("/", b"a" * 4096).status == 200
    assert daemon.post("/", b"a" * 4097).status == 413
    assert daemon.post("/", b"a" * 20_000_000).status == 413
    for rest in (
        "Expect: 100-continue\r\nContent-Length: 4097\r\n\r\n",
        "Transfer-Encoding: chunked\r\n\r\n" + "1\r\na\r\n" * 4097,
    ):
        assert daemon.connect(http_version="1.1").send(POST + rest).response().status == 413


@pytest.mark.http_versions("1.1")
def test_silent_and_trickling_clients_are_dropped(app):
    daemon = app("", env={"HEADER_TIMEOUT_SECONDS": 1})
    silent = daemon.connect()
    trickling = daemon.connect().send("GET / HTTP/1.1\r\nA: ")

    def dropped():
        try:
            trickling.send("a")
        except ConnectionError:
            return True
        return False

    daemon.wait_until(dropped, "the trickling client to be dropped")
    assert silent.at_end()


@pytest.mark.http_versions("1.1")
def test_a_stalled_body_gets_408(app):
    daemon = app("", settings={"http.body_timeout": "100ms"})
    client = daemon.connect().send(POST + "Content-Length: 9\r\n\r\nabc")
    assert client.response().status == 408
    assert client.at_end()


def test_an_idle_connection_is_closed_but_not_one_that_waits_for_php(app):
    daemon = app(HOLD, settings={"http.keep_alive_timeout": "100ms"})
    waiting = daemon.begin("/hold")
    daemon.reached("hold")
    idle = daemon.begin("/quick")
    assert idle.response().status == 200
    assert idle.at_end()
    daemon.open("hold")
    assert waiting.response().status == 200


def test_a_client_that_stops_reading_is_dropped_and_holds_no_worker(app, mode):
    daemon = app("echo str_repeat('a', (int) $_GET['n']);", settings={"http.write_timeout": "500ms"})
    stalled = daemon.begin("/?n=30000000")
    assert daemon.get("/?n=1").text == "a"
    daemon.wait_for_metric("oxphp_active_connections", 0)
    with pytest.raises((EOFError, ConnectionError)):
        stalled.response()


def test_accepting_pauses_at_the_connection_limit(app):
    daemon = app("", env={"MAX_CONNECTIONS": 2})
    admitted = [daemon.begin(), daemon.begin()]
    assert [client.response().status for client in admitted] == [200, 200]
    third = daemon.begin()
    daemon.wait_for_metric("oxphp_accept_stalled", 1)
    assert admitted[1].request("GET", "/").status == 200
    assert select.select([third.socket], [], [], 0)[0] == []
    admitted[0].close()
    assert third.response().status == 200


def test_a_full_queue_gives_529(app, mode, http_version):
    daemon, holder = busy_daemon(app, QUEUE_CAPACITY=1)
    queued = daemon.begin("/queued")
    daemon.wait_for_metric("oxphp_queue_depth", 1)
    refused = daemon.get("/refused")
    assert (refused.status, refused.reason) == (529, "Site is overloaded" if http_version == "1.1" else "")
    assert refused.headers["Retry-After"] == "3"
    daemon.open("hold")
    assert [holder.response().status, queued.response().status] == [200, 200]
    assert not daemon.has_reached("refused")
    assert daemon.metrics()['oxphp_admission_refused_total{reason="queue_full"}'] == 1


def test_a_long_wait_in_the_queue_gives_529(app, mode):
    daemon, holder = busy_daemon(app, QUEUE_WAIT_TIMEOUT_MS=200)
    assert daemon.get("/late").status == 529
    daemon.open("hold")
    assert holder.response().status == 200
    assert not daemon.has_reached("late")


@pytest.mark.parametrize("leave", [Connection.close, Connection.reset])
def test_a_queued_request_never_runs_once_its_client_has_left(app, mode, leave):
    daemon, holder = busy_daemon(app, QUEUE_WAIT_TIMEOUT_MS=0)
    leaver = daemon.begin("/left")
    daemon.wait_for_metric("oxphp_queue_depth", 1)
    leave(leaver)
    daemon.wait_for_metric("oxphp_queue_depth", 0)
    daemon.open("hold")
    assert holder.response().status == 200
    assert daemon.get("/next").status == 200
    assert not daemon.has_reached("left")
    assert daemon.metrics()['oxphp_request_cancelled_total{reason="client_abort"}'] == 1


@pytest.mark.http_versions("1.1")
def test_ten_times_the_capacity_is_shed_in_level_memory_and_then_it_recovers(app, mode, frees_at_once):
    workers, queue = 4, 96
    daemon = app(
        "gate($_GET['wave']); echo strlen(file_get_contents('php://input'));",
        settings={"php.workers": workers, "php.max_fibers": 1},
        env={"QUEUE_CAPACITY": queue, "QUEUE_WAIT_TIMEOUT_MS": 0},
    )
    capacity, peaks = workers + queue, []
    for wave in range(1, 5):
        clients = [daemon.begin(f"/?wave={wave}", body="a" * 20_000) for _ in range(workers)]
        daemon.wait_for_metric("oxphp_busy_workers", workers)
        clients += [daemon.begin(f"/?wave={wave}", body="a" * 20_000) for _ in range(10 * capacity - workers)]
        daemon.wait_for_metric('oxphp_admission_refused_total{reason="queue_full"}', wave * 9 * capacity)
        daemon.open(str(wave))
        assert Counter(client.response().status for client in clients) == {200: capacity, 529: 9 * capacity}
        assert daemon.get(f"/?wave={wave}").status == 200
        peaks.append(daemon.memory("VmHWM"))
        for client in clients:
            client.close()
        daemon.wait_for_metric("oxphp_busy_workers", 0)
    assert peaks[-1] - peaks[0] < 8 << 20
