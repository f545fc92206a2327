"""HTTP, as clients use and misuse it. test_http2.py has what only that version can do."""

import email.utils
import hashlib
import random
import re
import socket
import time

import pytest

from harness.client import encode_request

pytestmark = pytest.mark.http_versions

ECHO_URI = "echo $_SERVER['REQUEST_URI'];"
ECHO_BODY = "echo file_get_contents('php://input');"
POST = "POST / HTTP/1.1\r\nHost: a\r\n"


@pytest.mark.http_versions("1.1")
def test_one_connection_serves_many_requests(app, mode):
    client = app(ECHO_URI).connect()
    for path in ("/a", "/b?c", "/d"):
        assert client.request("GET", path).text == path
    assert client.request("GET", "/", {"Connection": "close"}).headers["Connection"] == "close"
    assert client.at_end()


@pytest.mark.http_versions("1.1")
def test_http_1_0_closes_unless_asked_not_to(app):
    client = app("echo $_SERVER['SERVER_PROTOCOL'];").connect()
    kept = client.send("GET / HTTP/1.0\r\nConnection: keep-alive\r\n\r\n").response()
    assert (kept.text, kept.headers["Connection"]) == ("HTTP/1.0", "keep-alive")
    assert client.send("GET / HTTP/1.0\r\n\r\n").response().text == "HTTP/1.0"
    assert client.at_end()


@pytest.mark.http_versions("1.1")
def test_pipelined_requests_are_answered_in_order(app):
    daemon = app(ECHO_URI, files={"a.txt": "/a.txt"}, settings={"php.workers": 2})
    paths = [f"/{n}" if n % 3 else "/a.txt" for n in range(300)]
    client = daemon.connect().send(b"\r\n".join(encode_request("GET", path) for path in paths))
    assert [client.response().text for _ in paths] == paths


def test_head_gets_no_body(app, mode):
    client = app("header('X-A: b'); echo 'text';", files={"a.txt": "12345"}).connect()
    script = client.request("HEAD", "/")
    assert (script.headers["X-A"], script.headers.get("Content-Length", "4")) == ("b", "4")
    assert client.request("HEAD", "/a.txt").headers["Content-Length"] == "5"
    assert client.request("GET", "/").text == "text"


@pytest.mark.http_versions("1.1")
def test_a_chunked_body_reaches_php_whole(app, mode):
    client = app(ECHO_BODY).connect()
    for byte in POST + "Transfer-Encoding: chunked\r\n\r\n2\r\nab\r\n1;x=y\r\nc\r\n0\r\n\r\n":
        client.send(byte)
    assert client.response().text == "abc"


@pytest.mark.http_versions("1.1")
def test_100_continue_invites_the_body(app):
    client = app(ECHO_BODY).connect()
    client.send(POST + "Expect: 100-continue\r\nContent-Length: 3\r\n\r\n")
    assert client.response().status == 100
    assert client.send("abc").response().text == "abc"


def test_bodies_past_the_buffer_arrive_intact_and_leave_no_file(app, mode):
    daemon = app("fpassthru(fopen('php://input', 'r'));", env={"RESPONSE_BUFFER_BYTES": 4096})
    body = random.Random(1).randbytes(5_000_000)
    answer = daemon.post("/", body, {"Content-Type": "application/octet-stream"})
    assert hashlib.sha256(answer.body).digest() == hashlib.sha256(body).digest()
    daemon.wait_until(lambda: not any(daemon.temp.iterdir()), "the temporary files to go")


@pytest.mark.http_versions("1.1")
def test_an_unfinished_request_never_reaches_php(app, mode):
    daemon = app("mark(substr($_SERVER['REQUEST_URI'], 1));")
    slow = daemon.connect().send(encode_request("POST", "/half", body="a=1&b=2")[:-3])
    assert daemon.get("/other").status == 200
    slow.socket.shutdown(socket.SHUT_WR)
    assert slow.at_end()
    assert daemon.get("/other").status == 200
    assert not daemon.has_reached("half")


@pytest.mark.http_versions("1.1")
def test_bad_requests_get_their_status_and_a_closed_connection(app):
    daemon = app("mark('ran');")
    for request, status in [
        ("nonsense\r\n\r\n", 400),
        ("GET / HTTP/1.1\r\n\r\n", 400),
        ("GET / HTTP/1.1\r\nHost: a\r\nHost: b\r\n\r\n", 400),
        ("GET / HTTP/1.1\r\nHost: a/b\r\n\r\n", 400),
        ("GET index.php HTTP/1.1\r\nHost: a\r\n\r\n", 400),
        (POST + "Content-Length: 1\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n", 400),
        (POST + "Transfer-Encoding: gzip\r\n\r\n", 501),
        (POST + "Expect: miracles\r\n\r\n", 417),
    ]:
        client = daemon.connect().send(request)
        assert client.response().status == status, request
        assert client.at_end()
    assert not daemon.has_reached("ran")


def test_every_response_has_a_date_and_a_request_id(serve):
    daemon = serve({"a.php": "<?php", "a.txt": ""})
    responses = [daemon.get(path) for path in ("/a.php", "/a.txt", "/missing", "/%")]
    assert len({response.headers["X-Request-ID"] for response in responses}) == len(responses)
    for response in responses:
        assert re.fullmatch(r"[0-9a-f]{20}", response.headers["X-Request-ID"])
        date = email.utils.parsedate_to_datetime(response.headers["Date"])
        assert email.utils.format_datetime(date, usegmt=True) == response.headers["Date"]
        assert abs(date.timestamp() - time.time()) < 60


def test_the_clients_request_id_is_kept_if_it_is_safe(app):
    daemon = app("")
    for sent, kept in [("a.B_1-", True), ("a" * 64, True), ("a" * 65, False), ("a b", False)]:
        assert (daemon.get("/", {"X-Request-ID": sent}).headers["X-Request-ID"] == sent) == kept


@pytest.mark.parametrize(
    "code, status, body",
    [
        ("header('Content-Length: 2');", 200, "body"),
        ("header('Content-Length: 200');", 200, "body"),
        ("header('Transfer-Encoding: chunked');", 200, "body"),
        ("header('A:b'); header('no colon'); header('a b: c');", 200, "body"),
        ("header('HTTP/');", 200, "body"),
        ("http_response_code(204);", 204, ""),
        ("http_response_code(304);", 304, ""),
        ("http_response_code(100);", 500, "body"),
        ("http_response_code(23505);", 500, "body"),
    ],
)
def test_no_script_can_break_the_framing(app, mode, code, status, body):
    client = app(code + "echo 'body';").connect()
    for _ in range(2):
        response = client.request("GET", "/")
        assert (response.status, response.text) == (status, body)


@pytest.mark.http_versions("1.1")
def test_a_client_that_shuts_its_sending_side_still_gets_its_answers(app):
    daemon = app("gate('work');" + ECHO_URI)
    client = daemon.connect().send(encode_request("GET", "/a") + encode_request("GET", "/b"))
    client.socket.shutdown(socket.SHUT_WR)
    daemon.reached("work")
    daemon.open("work")
    assert [client.response().text, client.response().text] == ["/a", "/b"]
    assert client.at_end()


def test_a_child_process_inherits_no_socket(app, mode):
    listing = app("passthru('ls -l /proc/self/fd/');").get("/").text
    assert "pipe:" in listing
    assert "socket:" not in listing


def test_requests_are_counted(app):
    daemon = app("echo 'four';")
    daemon.get("/")
    daemon.post("/", "abc")
    missing = daemon.request("PURGE", "/.git")
    daemon.wait_for_metric("oxphp_active_connections", 0)
    expected = {
        "oxphp_requests_total": 3,
        'oxphp_requests_by_method_total{method="POST"}': 1,
        'oxphp_requests_by_method_total{method="OTHER"}': 1,
        'oxphp_responses_by_status_total{status="2xx"}': 2,
        'oxphp_responses_by_status_total{status="4xx"}': 1,
        "oxphp_request_bytes_total": 3,
        "oxphp_response_bytes_total": 8 + len(missing.body),
        "oxphp_request_duration_us_count": 3,
        "oxphp_pending_requests": 0,
    }
    metrics = daemon.metrics()
    assert {name: metrics.get(name) for name in expected} == expected


def test_no_stream_can_break_the_framing(app, mode):
    code = """
        header($_GET['h']);
        echo 'one'; oxphp_stream_flush(); oxphp_stream_flush(); echo 'two';"""
    client = app(code).connect()
    for line, body in {
        "Content-Length:2": "onetwo",
        "Content-Length:99": "onetwo",
        "Transfer-Encoding:gzip": "onetwo",
        "HTTP/1.1+204+None": "",
        "HTTP/1.1+304+Same": "",
        "HTTP/1.1+101+Switch": "onetwo",
    }.items():
        assert client.request("GET", f"/?h={line}").text == body, line
        assert client.request("HEAD", "/?h=A:b").status == 200
