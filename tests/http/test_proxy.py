"""Rules that pass a request, or a WebSocket, to another server."""

import gzip
import hashlib
import os
import select
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness.client import Connection, encode_request
from harness.neighbour import Neighbour
from harness.program import PATIENCE

CHUNKED = "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n"
UPGRADE = {"Connection": "keep-alive, Upgrade", "Upgrade": "websocket", "Sec-WebSocket-Key": "dGhlIHNhbXBsZSBub25jZQ==", "Sec-WebSocket-Version": 13}
ACCEPT = "s3pPLMBiTxaQ9kYGzzhZRbK+xOo="
SWITCHED = f"HTTP/1.1 101 Switching Protocols\r\nUpgrade: websocket\r\nConnection: Upgrade\r\nSec-WebSocket-Accept: {ACCEPT}\r\n\r\n"
# "Hello" as a client and as a server send it, from RFC 6455.
MASKED_HELLO, HELLO = bytes.fromhex("818537fa213d7f9f4d5158"), b"\x81\x05Hello"
MIB = 1 << 20


@pytest.fixture
def neighbour():
    with Neighbour() as server:
        yield server


@pytest.fixture
def proxy(serve, neighbour):
    """Starts a daemon that passes `/up/**` to the neighbour."""

    def start(files=None, *, rule=None, settings=None, **options):
        rules = [{"path": "/up/**", "proxy": neighbour.url, **(rule or {})}]
        return serve(files, settings={"rules": rules, **(settings or {})}, **options)

    return start


def open_stream(daemon, neighbour):
    client = daemon.begin("/up")
    call = neighbour.take().send(CHUNKED + "3\r\none\r\n")
    assert (client.response(head_only=True).status, client.chunk()) == (200, b"one")
    return client, call


def open_tunnel(daemon, neighbour, tls=None):
    client = daemon.connect(tls).send(encode_request("GET", "/up", UPGRADE))
    call = neighbour.take().send(SWITCHED)
    assert client.response().status == 101
    return client, call


def curl(daemon, path, *options):
    command = ["curl", "-sS", "--noproxy", "*", "--http2-prior-knowledge", "--max-time", str(PATIENCE), *options]
    return subprocess.Popen([*command, "http://%s:%d" % daemon.address + path], stdout=subprocess.PIPE)


# Requests and answers


def test_a_request_and_its_answer_pass_without_what_is_for_one_connection(proxy, neighbour):
    daemon = proxy(rule={"headers": {"X-Rule": "1"}})
    forged = {"X-Forwarded-For": "192.0.2.1", "X_Forwarded_For": "192.0.2.1", "Forwarded": "for=192.0.2.1", "Proxy": "a"}
    headers = {"Host": "a.test:81", "Cookie": "a=1", "X-Request-ID": "abc", "Keep-Alive": "1", "Upgrade": "h2c", **forged}
    client = daemon.begin("/up/a%20b?c=%2F", headers, "body")
    call = neighbour.take()
    assert (call.line, call.body()) == ("POST /up/a%20b?c=%2F HTTP/1.1", b"body")
    assert call.headers.items() == [
        ("Host", "a.test:81"),
        ("Cookie", "a=1"),
        ("X-Forwarded-For", "127.0.0.1"),
        ("X-Forwarded-Proto", "http"),
        ("X-Forwarded-Host", "a.test:81"),
        ("X-Request-ID", "abc"),
        ("Content-Length", "4"),
        ("Connection", "close"),
    ]
    call.answer("made", "Set-Cookie: a=1", "Set-Cookie: b=2", "Connection: close", "Connection: X-Hop", "X-Hop: 1", status="201 Made")
    response = client.response()
    assert (response.status, response.reason, response.text) == (201, "Made", "made")
    assert [response.headers.get_all(name) for name in ("Set-Cookie", "X-Hop", "Connection", "X-Rule")] == [["a=1", "b=2"], None, None, ["1"]]
    assert client.request("GET", "/other").status == 404


def test_the_path_may_be_replaced_and_cannot_climb(serve, neighbour):
    rules = [{"path": "/api/**", "proxy": neighbour.url + "/v1/$1?k=1"}, {"path": "/up/**", "proxy": neighbour.url}]
    daemon = serve(settings={"rules": rules, "http.deny_paths": ["/api/admin", "/v1"]})
    for path, asked in {"/api/a%3Fb?c": "/v1/a%3Fb?k=1&c", "/up/..\\admin?\\": "/up/..%5Cadmin?\\"}.items():
        client = daemon.begin(path)
        call = neighbour.take()
        call.answer("")
        assert (call.line, client.response().status) == (f"GET {asked} HTTP/1.1", 200)
    assert [daemon.get(path).status for path in ("/up/../admin", "/up/%2e%2e/admin", "/api/admin")] == [400, 400, 404]


def test_an_upstream_may_be_on_a_unix_socket_or_have_a_name(serve, neighbour, tmp_path_factory):
    with Neighbour(tmp_path_factory.mktemp("up") / "socket") as local:
        rules = [{"path": "/unix", "proxy": local.url}, {"path": "/name", "proxy": neighbour.url.replace("127.0.0.1", "localhost")}]
        daemon = serve(settings={"rules": rules})
        for path, server in {"/unix": local, "/name": neighbour}.items():
            client = daemon.begin(path)
            server.take().answer(path)
            assert client.response().text == path


def test_a_large_body_in_chunks_goes_up_with_its_length(proxy, neighbour):
    body = os.urandom(3 * MIB + 1)
    client = proxy().connect().send("PUT /up HTTP/1.1\r\nHost: a\r\nTransfer-Encoding: chunked\r\n\r\n")
    client.send(b"%x\r\n%s\r\n0\r\n\r\n" % (len(body), body))
    call = neighbour.take()
    assert (call.headers["Transfer-Encoding"], call.body() == body) == (None, True)
    call.answer("kept")
    assert client.response().text == "kept"


def test_an_upstream_may_refuse_a_body_before_it_has_read_it(proxy, neighbour):
    client = proxy().begin("/up", body=bytes(8 * MIB))
    call = neighbour.take()
    call.answer("too much", status="413 Content Too Large")
    call.close()
    response = client.response()
    assert (response.status, response.text) == (413, "too much")


def test_each_framing_of_an_answer_passes(proxy, neighbour):
    client = proxy().connect()
    large = "a" * 200_000
    for method, answer, status, text in [
        ("GET", CHUNKED + "1;x=y\r\na\r\n2\r\nbc\r\n0\r\nX-Sum: 1\r\n\r\n", 200, "abc"),
        ("GET", CHUNKED + f"{len(large):x}\r\n{large}\r\n0\r\n\r\n", 200, large),
        ("GET", "HTTP/1.0 200 OK\r\n\r\nto the close", 200, "to the close"),
        ("GET", "HTTP/1.0 200 OK\r\n\r\n", 200, ""),
        ("GET", "HTTP/1.1 200 OK\r\nContent-Length: 65536\r\n\r\n" + large[:65536], 200, large[:65536]),
        ("GET", "HTTP/1.1 200 OK\r\nContent-Length: 200000\r\n\r\n" + large, 200, large),
        ("GET", "HTTP/1.1 200 OK\r\nContent-Length: 1\r\n\r\nand more", 200, "a"),
        ("GET", "HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 204 No Content\r\n\r\n", 204, ""),
        ("GET", "HTTP/1.1 304 Not Modified\r\nContent-Length: 9\r\n\r\n", 304, ""),
        ("HEAD", CHUNKED, 200, ""),
        ("HEAD", "HTTP/1.1 200 OK\r\nContent-Length: 200000\r\n\r\n", 200, ""),
    ]:
        client.send(encode_request(method, "/up"))
        neighbour.take().send(answer).close()
        response = client.response(head_only=method == "HEAD")
        assert (response.status, response.text == text) == (status, True), answer[:60]
    assert response.headers["Content-Length"] == "200000"


def test_early_hints_pass_and_a_small_answer_is_compressed(proxy, neighbour):
    client = proxy().begin("/up", {"Accept-Encoding": "gzip"})
    call = neighbour.take().send("HTTP/1.1 103 Early Hints\r\nLink: </a.css>\r\n\r\n")
    hints = client.response()
    assert (hints.status, hints.headers["Link"]) == (103, "</a.css>")
    call.answer("a" * 5000, "Content-Type: text/plain")
    assert gzip.decompress(client.response().body) == b"a" * 5000


def test_an_upstream_may_hand_over_a_file(proxy, neighbour):
    client = proxy({"files/a.txt": "the file"}, settings={"http.accel_redirect": {"/in": "public/files"}}).begin("/up")
    call = neighbour.take().send("HTTP/1.1 200 OK\r\nX-Accel-Redirect: /in/a.txt\r\n\r\nwith no end")
    assert client.response().text == "the file"
    assert call.at_end()


def test_a_huge_answer_goes_at_the_clients_pace_in_constant_memory(frees_at_once, proxy, neighbour):
    daemon = proxy()
    before = daemon.memory("VmHWM")
    block, count = os.urandom(MIB), 256
    client = daemon.begin("/up")
    call = neighbour.take().send(f"HTTP/1.1 200 OK\r\nContent-Length: {count * MIB}\r\n\r\n")
    assert client.response(head_only=True).headers["Content-Length"] == str(count * MIB)

    # The client reads only when the upstream can write no more.
    sent = taken = most_ahead = 0
    while taken < count * MIB:
        can_read, can_write, _ = select.select([client.socket], [call.socket] * (sent < count * MIB), [], PATIENCE)
        assert can_read or can_write
        if can_write:
            sent += call.socket.send(memoryview(block)[sent % MIB :])
        else:
            part = client.input.read1(MIB - taken % MIB)
            assert part and block.startswith(part, taken % MIB)
            taken += len(part)
        most_ahead = max(most_ahead, sent - taken)
    assert most_ahead < 64 * MIB
    assert daemon.memory("VmHWM") - before < 32 * MIB


# Failures


def test_an_upstream_that_is_down_gives_502(serve, tmp_path_factory):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        url = "http://%s:%d" % deaf.getsockname()
        rules = [{"path": "/tcp", "proxy": url}, {"path": "/unix", "proxy": f"http://unix:{tmp_path_factory.mktemp('up')}/gone"}]
        daemon = serve(settings={"rules": rules})
        assert [daemon.get(path).status for path in ("/tcp", "/unix")] == [502, 502]
    daemon.wait_for_log(f"GET /tcp: {url} failed: Connection refused")
    daemon.wait_for_log("/gone failed: No such file or directory")


def test_an_answer_that_is_not_http_gives_502(proxy, neighbour):
    daemon = proxy()
    for answer in [
        "",
        "SSH-2.0\r\n\r\n",
        "HTTP/1.1 200 OK\r\nX-A",
        "HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\nshort",
        "HTTP/1.1 200 OK\r\nContent-Length: 1\r\nContent-Length: 2\r\n\r\nab",
        "HTTP/1.1 200 OK\r\nX-A: " + "a" * 70_000 + "\r\n\r\n",
        "HTTP/1.1 100 Continue\r\n\r\n" * 100,
        SWITCHED,
    ]:
        client = daemon.begin("/up")
        neighbour.take().send(answer).close()
        assert client.response().status == 502, answer[:60]
    daemon.wait_for_log("failed: it closed the connection before the end of its answer")


@pytest.mark.parametrize("rest", ["", "5\r\nab", "nonsense\r\n", "0\r\nX-A: " + "a" * 70_000 + "\r\n\r\n"], ids=["close", "in a chunk", "bad chunk", "huge trailer"])
def test_a_stream_that_is_cut_short_shows_it(proxy, neighbour, rest):
    client, call = open_stream(proxy(), neighbour)
    call.send(rest).close()
    with pytest.raises(EOFError):
        while client.chunk():
            pass


def test_a_long_answer_that_is_cut_short_shows_it(proxy, neighbour):
    client = proxy().begin("/up")
    neighbour.take().send("HTTP/1.1 200 OK\r\nContent-Length: 100000\r\n\r\nshort").close()
    with pytest.raises((EOFError, ConnectionResetError)):
        client.response()


def test_a_silent_upstream_gives_504_or_a_cut(proxy, neighbour):
    daemon = proxy(rule={"timeout": "1s"})
    waiting = daemon.begin("/up")
    silent = neighbour.take()
    client, call = open_stream(daemon, neighbour)
    assert waiting.response().status == 504
    with pytest.raises(EOFError):
        client.chunk()
    assert silent.at_end() and call.at_end()
    daemon.wait_for_log("was silent past the rule's timeout")


def test_a_client_that_leaves_frees_the_upstream(proxy, neighbour):
    daemon = proxy()
    for leave in (Connection.close, Connection.reset):
        client = daemon.begin("/up")
        call = neighbour.take()
        leave(client)
        assert call.at_end()
        client, call = open_tunnel(daemon, neighbour)
        leave(client)
        assert call.at_end()
        # In a stream, only the next write tells a client that has left from one that has no more to say.
        client, call = open_stream(daemon, neighbour)
        leave(client)
        assert call.send("3\r\ntwo\r\n").at_end()
    daemon.wait_for_metric("oxphp_active_connections", 0)
    assert neighbour.url not in daemon.log()


def test_a_program_that_a_script_starts_inherits_no_upstream(proxy, neighbour):
    daemon = proxy({"a.php": "<?php echo shell_exec('ls -l /proc/self/fd | grep -c socket:');"})
    before = daemon.get("/a.php").text
    open_stream(daemon, neighbour)
    assert daemon.get("/a.php").text == before


# WebSockets


@pytest.mark.parametrize("secure", [False, True], ids=["clear", "tls"])
def test_a_websocket_passes_both_ways(proxy, neighbour, certificate, secure):
    daemon = proxy(env=certificate.env if secure else {})
    # Each side's first frame comes in one write with its head.
    client = daemon.connect(certificate.client() if secure else None).send(encode_request("GET", "/up", UPGRADE) + MASKED_HELLO)
    call = neighbour.take()
    asked = [call.headers[name] for name in ("Connection", "Upgrade", "Sec-WebSocket-Key", "X-Forwarded-Proto")]
    assert asked == ["Upgrade", "websocket", UPGRADE["Sec-WebSocket-Key"], "https" if secure else "http"]
    call.send(SWITCHED.encode() + HELLO)
    response = client.response()
    assert (response.status, dict(response.headers)) == (101, {"Connection": "Upgrade", "Upgrade": "websocket", "Sec-WebSocket-Accept": ACCEPT})
    assert (client.input.read(len(HELLO)), call.input.read(len(MASKED_HELLO))) == (HELLO, MASKED_HELLO)

    # More than the sockets hold, echoed.
    frame = b"\x82\xff" + (16 * MIB).to_bytes(8, "big") + os.urandom(4 + 16 * MIB)
    with ThreadPoolExecutor() as pool:
        echo = pool.submit(lambda: call.send(call.input.read(len(frame))).close())
        client.send(frame)
        assert hashlib.sha256(client.input.read(len(frame))).digest() == hashlib.sha256(frame).digest()
        echo.result()
    assert client.at_end()


def test_a_websocket_that_is_refused_opens_no_tunnel(proxy, neighbour):
    client = proxy().begin("/up", UPGRADE)
    neighbour.take().answer("no", status="403 Forbidden")
    assert client.response().status == 403
    assert client.request("GET", "/other").status == 404


# Stops and reloads


def test_a_stop_closes_tunnels_and_lets_answers_finish(proxy, neighbour):
    daemon = proxy()
    tunnel, far_end = open_tunnel(daemon, neighbour)
    client, call = open_stream(daemon, neighbour)
    daemon.terminate()
    assert tunnel.at_end() and far_end.at_end()
    call.send("3\r\ntwo\r\n0\r\n\r\n")
    assert [client.chunk(), client.chunk()] == [b"two", b""]
    assert daemon.wait() == 0


def test_a_stop_cuts_what_outlasts_the_drain_time(proxy, neighbour):
    daemon = proxy(env={"DRAIN_TIMEOUT_SECONDS": 1})
    daemon.begin("/up")
    silent = neighbour.take()
    client, call = open_stream(daemon, neighbour)
    daemon.terminate()
    with pytest.raises(EOFError):
        client.chunk()
    assert silent.at_end() and call.at_end()
    assert daemon.wait() == 0


def test_a_reload_closes_tunnels_and_lets_answers_finish(proxy, neighbour):
    daemon = proxy()
    old = daemon.server()
    tunnel, far_end = open_tunnel(daemon, neighbour)
    client, call = open_stream(daemon, neighbour)
    assert "reloaded" in daemon.reload()
    assert tunnel.at_end() and far_end.at_end()
    open_tunnel(daemon, neighbour)
    call.send("3\r\ntwo\r\n0\r\n\r\n")
    assert [client.chunk(), client.chunk()] == [b"two", b""]
    assert daemon.server() != old


# HTTP/2


def test_a_client_may_speak_http2(proxy, neighbour):
    daemon = proxy()
    large = "a" * 300_000
    for answer, text in {"HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: 2\r\n\r\nhi": "hi", CHUNKED + f"{len(large):x}\r\n{large}\r\n0\r\n\r\n": large}.items():
        with curl(daemon, "/up?a", "-d", "body", "-w", " %{http_version}") as client:
            call = neighbour.take()
            assert (call.line, call.headers["Host"], call.body()) == ("POST /up?a HTTP/1.1", "%s:%d" % daemon.address, b"body")
            call.send(answer)
            assert client.stdout.read().decode() == text + " 2"


def test_a_cut_and_a_leaving_show_over_http2(proxy, neighbour):
    daemon = proxy()
    stream_error = 92
    with curl(daemon, "/up", "-N") as client:
        call = neighbour.take().send(CHUNKED + "3\r\none\r\n")
        assert client.stdout.read(3) == b"one"
        call.close()
        assert client.wait() == stream_error
    with curl(daemon, "/up") as client:
        call = neighbour.take()
        client.kill()
        assert call.at_end()
