"""What only HTTP/2 can do, or get wrong. The modules marked `http_versions` cover the rest."""

import gzip
import hashlib
import random
import socket
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest
from h2.errors import ErrorCodes
from h2.settings import SettingCodes
from hyperframe.frame import ContinuationFrame, HeadersFrame, PingFrame

from harness.http2 import LARGEST, Http2Connection, StreamReset, head_of
from harness.program import wait_until

pytestmark = pytest.mark.http_versions("2.0")

PROTOCOL = "echo $_SERVER['SERVER_PROTOCOL'];"
ECHO_BODY = "echo file_get_contents('php://input');"
SIZED = "echo str_repeat('a', $_GET['n']);"
# A path that starts with /hold waits for the gate of its name; any other leaves a mark.
HOLD = """
    $name = substr($_SERVER['REQUEST_URI'], 1);
    str_starts_with($name, 'hold') ? gate($name) : mark($name);
    echo $name;
"""
ABORTS = 'oxphp_request_cancelled_total{reason="client_abort"}'
PREFACE = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"


def head_frames(number, block, end=True):
    """Past h2, which would not send what these tests do."""
    parts = [block[at : at + 16384] for at in range(0, len(block), 16384)]
    frames = [HeadersFrame(number, parts[0], flags=["END_STREAM"]), *(ContinuationFrame(number, each) for each in parts[1:])]
    if end:
        frames[-1].flags.add("END_HEADERS")
    return b"".join(each.serialize() for each in frames)


def is_dropped(client, data):
    """With no answer, that is."""
    try:
        client.send(data)
        return client.at_end()
    except ConnectionError:
        return True


# Choosing it


def test_alpn_chooses_the_version(app, certificate):
    daemon = app(PROTOCOL + "echo ' ', $_SERVER['HTTPS'];", env=certificate.env)
    assert daemon.connect(certificate.client()).request("GET", "/").text == "HTTP/2.0 on"
    for offered in ([], ["http/1.1"], ["spdy/3"]):
        tls = certificate.client()
        tls.set_alpn_protocols(offered)
        assert daemon.connect(tls, http_version="1.1").request("GET", "/").text == "HTTP/1.1 on"


def test_in_clear_text_the_first_bytes_choose_it(app):
    daemon = app(PROTOCOL)
    assert daemon.get().text == "HTTP/2.0"
    upgrade = {"Connection": "Upgrade, HTTP2-Settings", "Upgrade": "h2c", "HTTP2-Settings": ""}
    assert daemon.connect(http_version="1.1").request("GET", "/", upgrade).text == "HTTP/1.1"

    old, new = (daemon.connect(http_version="1.1").send("PR") for _ in range(2))
    daemon.get()
    assert old.send("OPFIND / HTTP/1.1\r\nHost: a\r\n\r\n").response().text == "HTTP/1.1"
    settings = 4
    assert new.send(PREFACE[2:]).read(9)[3] == settings


def test_it_can_be_turned_off(app, certificate):
    daemon = app(PROTOCOL, settings={"http.http2": False})
    assert daemon.connect(http_version="1.1").send(PREFACE).response().status == 400
    tls = certificate.client()
    tls.set_alpn_protocols(["h2", "http/1.1"])
    client = app(PROTOCOL, settings={"http.http2": False}, env=certificate.env).connect(tls, http_version="1.1")
    assert (client.socket.selected_alpn_protocol(), client.request("GET", "/").text) == ("http/1.1", "HTTP/1.1")


# Requests and answers


def test_streams_are_answered_as_they_become_ready(app):
    daemon = app(HOLD, files={"a.txt": "file"})
    client = daemon.connect()
    held = {name: client.open("GET", "/" + name) for name in ("hold1", "hold2", "hold3")}
    assert client.request("GET", "/a.txt").text == "file"
    for name in reversed(held):
        daemon.open(name)
        assert held[name].response().text == name


def test_a_body_needs_no_length_and_a_trailer_is_no_header(app, mode):
    client = app("echo json_encode([$_POST, $_SERVER['CONTENT_LENGTH'], $_SERVER['HTTP_X_LATE'] ?? null]);").connect()
    form = {"Content-Type": "application/x-www-form-urlencoded", "Expect": "100-continue"}
    stream = client.open("POST", "/", form, end=False)
    assert stream.response().status == 100
    stream.write(b"a=", end=False).write(b"1", end=False)
    client.h2.send_headers(stream.id, [("x-late", "1")], end_stream=True)
    client.flush()
    assert stream.response().json() == [{"a": "1"}, "3", None]


def test_a_bad_request_costs_only_its_stream(app):
    daemon = app(HOLD)
    client = daemon.connect()
    good = head_of("GET", "/ran")
    for fields in [
        head_of("GET", "/ran HTTP/1.1"),
        head_of("GET /", "/ran"),
        head_of("GET", "ran"),
        head_of("POST", "/ran", {"Content-Length": 3}),
        good + [("a", "b\r\nc: d")],
        good + [("transfer-encoding", "chunked")],
        [each for each in good if each[0] != ":authority"],
    ]:
        stream = client.queue(fields)
        client.flush()
        assert stream.wait_for_reset() == ErrorCodes.PROTOCOL_ERROR, fields
    for fields, status in [
        (good + [("host", "other")], 400),
        (head_of("GET", "/ran", {"Host": "user@localhost"}), 400),
        (head_of("OPTIONS", "*"), 400),
        ([(":method", "CONNECT"), (":authority", "localhost:1")], 400),
        (good + [("expect", "miracles")], 417),
    ]:
        stream = client.queue(fields)
        client.flush()
        assert stream.response().status == status, fields
    assert client.request("GET", "/good").text == "good"
    assert not daemon.has_reached("ran")


def test_headers_of_http_1_are_left_out(app):
    names = ["Connection", "Keep-Alive", "Upgrade", "Proxy-Connection", "TE"]
    client = app("".join(f"header('{name}: close');" for name in names)).connect()
    for _ in range(2):
        assert [name for name in names if name in client.request("GET", "/").headers] == []


def test_an_answer_with_too_large_a_head_resets_its_stream(app):
    client = app("for ($i = 0; $i < $_GET['n']; $i++) header(\"X-$i: \" . str_repeat('a', 1000));").connect()
    assert client.open("GET", "/?n=2000").wait_for_reset() == ErrorCodes.INTERNAL_ERROR
    assert client.request("GET", "/?n=50").headers["X-49"] == "a" * 1000


@pytest.mark.http_versions
def test_early_hints_go_ahead_of_the_answer(app, mode):
    daemon = app(
        """
        header('Link: </a.css>; rel=preload');
        $results = [headers_send(103), headers_sent()];
        gate('work');
        header('Link: </b.js>; rel=preload');
        echo json_encode([...$results, headers_send(103), headers_send(201), headers_send(103)]);
        """
    )
    client = daemon.begin()
    first = client.response()
    assert (first.status, len(first.headers), first.headers["Link"]) == (103, 1, "</a.css>; rel=preload")
    daemon.open("work")
    second, answer = client.response(), client.response()
    assert (second.status, second.headers["Link"]) == (103, "</b.js>; rel=preload")
    assert (answer.status, answer.headers["Link"], answer.text) == (201, "</b.js>; rel=preload", "[1,false,1,0,-1]")
    assert daemon.connect(http_version="1.1").send("GET / HTTP/1.0\r\n\r\n").response().status == 201


@pytest.mark.http_versions
def test_a_script_sends_only_so_many_hints(app):
    client = app("for ($i = 0; $i < 1000; $i++) headers_send(103);").begin()
    assert [client.response().status for _ in range(17)] == [103] * 16 + [200]


# Flow control


def test_an_answer_keeps_within_the_window(app):
    client = app(SIZED).connect(window=1000)
    stream = client.open("GET", "/?n=100000")
    client.read_until(lambda: stream.chunks)
    assert client.request("GET", "/?n=1").text == "a"
    assert sum(map(len, stream.chunks)) == 1000
    assert stream.response().text == "a" * 100_000


def test_uploads_past_both_windows_arrive_side_by_side(app):
    client = app("echo md5(file_get_contents('php://input'));").connect()
    bodies = [random.Random(n).randbytes(3_000_000) for n in range(3)]
    streams = [client.open("PUT", "/", end=False) for _ in bodies]
    for at in range(0, 3_000_000, 100_000):
        for stream, body in zip(streams, bodies):
            stream.write(body[at : at + 100_000], end=False)
    assert [each.write(b"").response().text for each in streams] == [hashlib.md5(each).hexdigest() for each in bodies]


def test_a_closed_window_makes_a_flush_wait(app):
    daemon = app(
        """
        if (isset($_GET['other'])) {
            return print $GLOBALS['sent'];
        }
        for ($n = 1; $n <= 200; $GLOBALS['sent'] = $n++) {
            echo str_repeat('x', 50000);
            oxphp_stream_flush();
        }
        """
    )
    client = daemon.connect(window=200_000)
    stream = client.open("GET", "/")
    client.read_until(lambda: sum(map(len, stream.chunks)) == 200_000)
    assert int(client.request("GET", "/?other").text) < 100
    assert len(stream.response().body) == 10_000_000


@pytest.mark.parametrize("flush", ["", "oxphp_stream_flush();"], ids=["held", "stream"])
def test_a_window_that_stays_closed_costs_only_its_stream(app, flush):
    daemon = app(SIZED + flush, settings={"http.write_timeout": "200ms"})
    client = daemon.connect(window=1000)
    assert client.open("GET", "/?n=5000").wait_for_reset() == ErrorCodes.CANCEL
    assert client.request("GET", "/?n=1").text == "a"
    assert daemon.metrics()[ABORTS] == 1


def test_large_bodies_are_compressed_side_by_side(serve):
    texts = {f"{n}.txt": random.Random(n).randbytes(500_000).hex().encode() for n in range(5)}
    client = serve(texts).connect(window=30_000)
    streams = [client.open("GET", "/" + name, {"Accept-Encoding": "gzip"}) for name in texts]
    streams[0].response(head_only=True)
    streams[0].cancel()
    assert [gzip.decompress(each.response().body) for each in reversed(streams[1:])] == list(texts.values())[:0:-1]


# Resets


def test_a_queued_request_never_runs_once_it_is_reset(app, mode):
    daemon = app(HOLD, settings={"php.max_fibers": 1}, env={"QUEUE_WAIT_TIMEOUT_MS": 0})
    client = daemon.connect()
    holder = client.open("GET", "/hold")
    daemon.reached("hold")
    queued = client.open("GET", "/left")
    daemon.wait_for_metric("oxphp_queue_depth", 1)
    queued.cancel()
    daemon.wait_for_metric("oxphp_queue_depth", 0)
    daemon.open("hold")
    assert [holder.response().text, client.request("GET", "/next").text] == ["hold", "next"]
    assert (daemon.has_reached("left"), daemon.metrics()[ABORTS]) == (False, 1)


@pytest.mark.parametrize("start", ["oxphp_stream_flush();", ""], ids=["stream", "held"])
def test_a_script_learns_of_its_own_reset_only(app, mode, start):
    daemon = app(
        f"""
        register_shutdown_function(fn () => mark($_GET['n'] . connection_aborted()));
        {start} gate($_GET['n']); echo 'end'; flush();
        """,
        settings={"php.workers": 2},
    )
    client = daemon.connect()
    left, kept = client.open("GET", "/?n=left"), client.open("GET", "/?n=kept")
    daemon.reached("left")
    left.cancel()
    client.ping()
    daemon.open("left")
    daemon.reached("left1")
    daemon.open("kept")
    assert kept.response().text == "end"
    daemon.reached("kept0")


def test_an_upload_that_is_reset_never_reaches_php(app):
    daemon = app(HOLD)
    client = daemon.connect()
    client.open("POST", "/half", end=False).write(b"a" * 500_000, end=False).cancel()
    assert client.request("GET", "/next").text == "next"
    assert not daemon.has_reached("half")


def test_a_stream_that_dies_is_reset_after_its_output(app):
    client = app("echo 'one'; oxphp_stream_flush(); throw new Exception();").connect()
    for _ in range(2):
        stream = client.open("GET", "/")
        assert (stream.response(head_only=True).status, stream.chunk()) == (200, b"one")
        assert stream.wait_for_reset() == ErrorCodes.INTERNAL_ERROR


def test_work_that_was_reset_is_bounded(app):
    daemon = app("mark($_GET['n']); gate('work');", settings={"php.max_fibers": 256})
    client = daemon.connect()
    for n in range(100):
        stream = client.open("GET", f"/?n={n}")
        daemon.reached(str(n))
        stream.cancel()
    assert client.open("GET", "/?n=refused").wait_for_reset() == ErrorCodes.REFUSED_STREAM
    daemon.open("work")

    def is_served():
        try:
            return client.request("GET", "/?n=later").status == 200
        except StreamReset:
            return False

    daemon.wait_until(is_served, "the connection to be served again")
    assert not daemon.has_reached("refused")


def test_rapid_resets_end_the_connection(app):
    daemon = app("echo 'ok';")
    client = daemon.connect()
    client.ping()
    for _ in range(1500):
        client.h2.reset_stream(client.queue(head_of("GET", "/")).id)
    assert is_dropped(client, client.h2.data_to_send())
    assert client.goaways[0][1] == ErrorCodes.INTERNAL_ERROR
    assert daemon.get().text == "ok"


# Limits


def test_a_hundred_streams_are_open_at_once(app):
    daemon = app(HOLD, settings={"php.max_fibers": 256})
    client = daemon.connect()
    streams = [client.open("GET", "/hold") for _ in range(100)]
    assert client.open("GET", "/extra").wait_for_reset() == ErrorCodes.REFUSED_STREAM
    assert client.h2.remote_settings[SettingCodes.MAX_CONCURRENT_STREAMS] == 100
    daemon.open("hold")
    assert {each.response().text for each in streams} == {"hold"}
    assert not daemon.has_reached("extra")


def test_a_head_is_measured_unpacked(app):
    client = app("echo 'ok';").connect()
    assert client.request("GET", "/", [("A", "a" * 3000)] * 30).status == 431
    assert client.request("GET", "/", [("Cookie", "a" * 3000)] * 30).status == 431
    assert client.request("GET", "/").text == "ok"


@pytest.mark.parametrize("place", ["head", "trailer"])
def test_an_hpack_bomb_ends_the_connection(app, place, frees_at_once):
    daemon = app("echo 'ok';")
    before = daemon.memory("VmHWM")
    client = daemon.connect()
    client.ping()
    head = head_of("POST", "/")
    if place == "trailer":
        client.open("POST", "/", end=False)
        head = []
    newest_field = b"\xbe"
    block = client.h2.encoder.encode([*head, ("a", "a" * 3000)]) + newest_field * 500_000
    assert is_dropped(client, head_frames(1, block))
    assert daemon.metrics()["oxphp_requests_total"] == 0
    assert daemon.memory("VmHWM") - before < 16 << 20


def test_a_head_without_end_ends_the_connection(app):
    client = app("", settings={"http.header_timeout": "10m"}).connect()
    start = head_frames(1, client.h2.encoder.encode(head_of("GET", "/")), end=False)
    assert is_dropped(client, start + ContinuationFrame(1).serialize() * 100)


def test_pings_whose_answers_are_not_read_end_the_connection(app):
    daemon = app("", settings={"http.header_timeout": "10m"})
    client = daemon.connect()
    with pytest.raises(ConnectionError):
        for _ in range(2000):
            client.send(PingFrame().serialize() * 2000)


def test_a_body_past_the_limit_is_refused_before_its_end(app):
    client = app(ECHO_BODY, settings={"http.max_body_bytes": 4096, "http.body_timeout": "1s"}).connect()
    declared = client.open("POST", "/", {"Content-Length": 4097, "Expect": "100-continue"}, end=False)
    grown = client.open("POST", "/", end=False).write(b"a" * 4097, end=False)
    for stream in declared, grown:
        assert (stream.response().status, stream.wait_for_reset()) == (413, ErrorCodes.NO_ERROR)
    assert client.request("POST", "/", body="abc").text == "abc"


def test_a_client_over_its_rate_is_answered_before_its_body(app):
    client = app("", env={"RATE_LIMIT": 1}).connect()
    assert client.request("GET", "/").status == 200
    assert client.open("POST", "/", end=False).response().status == 429


def test_a_client_that_begins_no_request_or_finishes_no_head_is_dropped(app):
    daemon = app("", settings={"http.header_timeout": "200ms"})
    silent, halted = daemon.connect(), daemon.connect()
    assert halted.request("GET", "/").status == 200
    halted.send(head_frames(3, halted.h2.encoder.encode(head_of("GET", "/")), end=False))
    assert (silent.at_end(), silent.goaways) == (True, [(0, ErrorCodes.NO_ERROR)])
    assert halted.at_end()


def test_a_stalled_body_gets_408_and_a_quiet_stream_stays(app):
    timeouts = {f"http.{name}_timeout": "200ms" for name in ("body", "write", "keep_alive")}
    daemon = app("echo 'one'; oxphp_stream_flush(); gate('quiet'); echo 'two';", settings=timeouts)
    client = daemon.connect()
    quiet = client.open("GET", "/")
    for _ in range(2):
        assert client.open("POST", "/", end=False).write(b"abc", end=False).response().status == 408
    daemon.open("quiet")
    assert quiet.response().text == "onetwo"
    assert (client.at_end(), client.goaways) == (True, [(5, ErrorCodes.NO_ERROR)])


def test_an_idle_connection_takes_little_memory(app, frees_at_once):
    daemon = app("")
    daemon.get()
    before = daemon.memory()
    for _ in range(500):
        assert daemon.connect().request("GET", "/").status == 200
    assert (daemon.memory() - before) / 500 < 48 << 10


# Stopping and reloading


def test_a_stop_names_the_last_stream_and_finishes_those_before(app):
    daemon = app("gate('work');" + ECHO_BODY)
    client = daemon.connect()
    running = client.open("POST", "/", body="one")
    daemon.reached("work")
    daemon.terminate()
    client.read_until(lambda: client.goaways)
    assert client.goaways == [(running.id, ErrorCodes.NO_ERROR)]
    late = client.open("POST", "/", body="two")
    client.ping()
    daemon.open("work")
    assert running.response().text == "one"
    assert (client.at_end(), list(late.heads), daemon.wait()) == (True, [], 0)


def test_a_reload_warns_first_and_serves_what_was_on_its_way(app):
    daemon = app("echo getmypid(), file_get_contents('php://input');")
    client = daemon.connect()
    old = client.request("GET", "/").text
    upload = client.open("POST", "/", end=False)
    client.ping()
    assert "reloaded" in daemon.reload()
    client.read_until(lambda: client.goaways)
    on_its_way = client.open("GET", "/")
    client.read_until(lambda: len(client.goaways) == 2)
    assert client.goaways == [(LARGEST, ErrorCodes.NO_ERROR), (on_its_way.id, ErrorCodes.NO_ERROR)]
    assert [on_its_way.response().text, upload.write(b"!").response().text] == [old, old + "!"]
    assert client.at_end()
    assert daemon.get().text == str(daemon.server()) != old


def test_a_stream_after_the_last_never_runs(app):
    """Its client will send it again."""
    daemon = app(HOLD)
    client = daemon.connect()
    holder = client.open("GET", "/hold")
    daemon.reached("hold")
    daemon.reload()
    client.read_until(lambda: client.goaways)
    # The answer to the server's ping and the request must arrive together.
    client.h2.receive_data(client.input.read(17))
    client.open("GET", "/late")
    client.read_until(lambda: len(client.goaways) == 2)
    assert client.goaways[1] == (holder.id, ErrorCodes.NO_ERROR)
    daemon.open("hold")
    assert (holder.response().text, client.at_end()) == ("hold", True)
    daemon.server()
    assert (daemon.has_reached("late"), daemon.metrics()["oxphp_requests_total"]) == (False, 1)


def test_a_slow_client_gets_what_the_socket_still_holds(serve):
    daemon = serve({"a.bin": b"a" * 500_000}, settings={"http.keep_alive_timeout": "100ms"})
    slow = daemon.connect()
    slow.socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 65536)
    slow.begin("GET", "/a.bin")
    daemon.wait_for_metric('oxphp_responses_by_status_total{status="2xx"}', 1)
    # One that has read its answer, but does not close, shows when the server stops waiting for that.
    assert daemon.connect().request("HEAD", "/a.bin").status == 200
    daemon.wait_until(lambda: daemon.metrics()["oxphp_active_connections"] < 2, "the idle client to be dropped")
    slow.h2.increment_flow_control_window(1000, slow.last.id)
    slow.flush()
    assert len(slow.response().body) == 500_000


def test_reloads_under_load_lose_and_repeat_no_request(app, mode):
    daemon = app("file_put_contents(__DIR__ . '/ran', '.', FILE_APPEND); echo getmypid();")
    answers, enough = [], Event()

    def ask():
        while not enough.is_set():
            with Http2Connection(daemon.address) as client:
                while not client.is_spent and not enough.is_set():
                    streams = [client.open("POST", "/", body="a") for _ in range(10)]
                    answers.extend((answer.status, answer.text) for answer in [each.response() for each in streams])

    with ThreadPoolExecutor() as pool:
        clients = [pool.submit(ask) for _ in range(3)]
        try:
            for _ in range(4):
                assert "reloaded" in daemon.reload()
                newest = (200, str(daemon.server()))
                wait_until(lambda: answers.count(newest) > 50, "answers")
        finally:
            enough.set()
    assert [client.exception() for client in clients] == [None] * 3
    assert {status for status, _ in answers} == {200}
    assert len((daemon.root / "ran").read_text()) == len(answers)
