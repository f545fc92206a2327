"""A handler upgrades its own request, and talks with the client."""

import json
import random
import select
import subprocess
import time

import pytest

from harness.program import PATIENCE, PROJECT
from harness.websocket import BINARY, CLOSE, CONTINUATION, DEFLATE, HANDSHAKE, PING, PONG, TEXT, WebSocket, deflated, frame

USES = r"use Troupe\Topic; use Troupe\WebSocket\Socket;"
LOOP = """
while (($message = $socket->receive()) !== null) {
    $socket->send($message, $socket->wasBinary());
}
error_log("closed: {$socket->closeCode()} {$socket->closeReason()};");
"""
ECHO = "$socket = Socket::accept();" + LOOP


@pytest.fixture
def site(app):
    return lambda code, **options: app(code, boot=USES, **options)


def test_sockets_are_spread_over_the_workers(site):
    daemon = site("$socket = Socket::accept(); $socket->send((string) oxphp_worker_id()); $socket->receive();", settings={"php.workers": 2})
    clients = [WebSocket(daemon, "/") for _ in range(40)]
    workers = [client.receive() for client in clients]
    assert min(workers.count("0"), workers.count("1")) >= 10


# The handshake


def test_the_handler_sees_its_cookies_and_session_and_leaves_the_session_unlocked(site, tmp_path):
    daemon = site(
        """
        session_start();
        if (!Socket::isRequested()) { echo $_SESSION['visits'] = ($_SESSION['visits'] ?? 0) + 1; return; }
        $_SESSION['visits'] += 10;
        setcookie('seen', 'yes');
        $socket = Socket::accept();
        $socket->send("$_COOKIE[name] $_SESSION[visits] $_GET[room]");
        $socket->receive();
        """,
        ini={"session.save_path": str(tmp_path)},
    )
    cookie = {"Cookie": daemon.get("/").headers["Set-Cookie"].split(";")[0] + "; name=ann"}
    client = WebSocket(daemon, "/?room=7", cookie)
    assert (client.receive(), client.headers["Set-Cookie"]) == ("ann 11 7", "seen=yes")
    assert daemon.get("/", cookie).text == "12"


def test_a_handler_may_answer_in_place_of_accepting(site):
    answer = site("http_response_code(401); echo 'who?';").get("/", HANDSHAKE)
    assert (answer.status, answer.text) == (401, "who?")


def test_a_bad_handshake_ends_the_request(site, mode):
    daemon = site("echo 'dropped'; Socket::accept(); mark('ran on');")
    plain = daemon.get("/")
    assert (plain.status, plain.headers["Sec-WebSocket-Version"], plain.text) == (426, "13", "")
    assert daemon.get("/", HANDSHAKE | {"Sec-WebSocket-Version": "8"}).status == 426
    assert daemon.post("/", "", HANDSHAKE).status == 426
    assert daemon.connect(http_version="2.0").request("GET", "/").status == 426
    assert daemon.get("/", HANDSHAKE | {"Sec-WebSocket-Key": "short"}).status == 400
    assert not daemon.has_reached("ran on")


def test_a_foreign_origin_is_refused_unless_it_is_listed(site):
    daemon = site("Socket::accept(origins: $_GET['origins'] ?? null);", settings={"websockets.origins": ["https://app.example"]})

    def status(origin, path="/"):
        return daemon.get(path, HANDSHAKE | {"Host": "shop.example:8080", "Origin": origin}).status

    assert {status(each) for each in ["http://shop.example:8080", "HTTPS://Shop.example:8080", "https://app.example"]} == {101}
    foreign = ["http://shop.example", "http://shop.example:8081", "http://a.shop.example:8080", "http://app.example", "null", "https://app.example.org"]
    assert {status(each) for each in foreign} == {403}
    assert [status(each, "/?origins[]=https://B.example") for each in ["https://b.example", "https://app.example"]] == [101, 403]
    assert status("https://any.example", "/?origins[]=*") == 101


def test_the_handler_s_best_subprotocol_is_chosen(site):
    daemon = site(r"""$socket = Socket::accept(["v3\r\nX-Added: 1", 'v2', 'v1']); $socket->send($socket->protocol ?? 'none');""")
    for asked, chosen in [("v1, v2", "v2"), ("v1", "v1"), ("v3", None)]:
        client = WebSocket(daemon, headers={"Sec-WebSocket-Protocol": asked})
        assert (client.headers["Sec-WebSocket-Protocol"], client.headers["X-Added"], client.receive()) == (chosen, None, chosen or "none")


def test_a_frame_may_come_with_the_handshake(site):
    head = "".join(f"{name}: {value}\r\n" for name, value in HANDSHAKE.items())
    connection = site(ECHO).connect().send(f"GET / HTTP/1.1\r\nHost: localhost\r\n{head}\r\n".encode() + frame(TEXT, b"early"))
    assert (connection.response().status, connection.read(7)) == (101, frame(TEXT, b"early", masked=False))


def test_a_client_that_left_before_it_was_accepted_gives_a_closed_socket(site):
    daemon = site("ignore_user_abort(true); gate('before');" + ECHO)
    connection = daemon.begin("/", HANDSHAKE)
    daemon.reached("before")
    connection.reset()
    daemon.wait_for_metric("oxphp_active_connections", 0)
    daemon.open("before")
    daemon.wait_for_log("closed: 1006")


# Messages


@pytest.mark.parametrize("secure", [False, True], ids=["plain", "tls"])
def test_messages_of_each_kind_and_size_come_back(site, certificate, secure):
    daemon = site(ECHO, env=certificate.env if secure else {})
    client = WebSocket(daemon, tls=certificate.client() if secure else None)
    for message in ["привіт", "", b"", b"ascii", *(random.Random(1).randbytes(size) for size in (125, 126, 65535, 65536, 1 << 20))]:
        assert client.send(message).receive() == message
    client.write(b"".join(frame(TEXT, b"%d" % n) for n in range(5000)))
    assert [client.receive() for _ in range(5000)] == [str(n) for n in range(5000)]
    assert client.close().closing()[0] == 1000 and client.connection.at_end()


def test_fragments_are_joined_and_a_ping_between_them_is_answered(site):
    client = WebSocket(site(ECHO))
    client.write(frame(TEXT, b"\xd1", final=False) + frame(PING, b"there?") + frame(CONTINUATION, b"\x8f"))
    assert (client.next(), client.receive()) == ((PONG, b"there?"), "я")


def test_compression_is_off_until_it_is_asked_for(site):
    daemon = site("$socket = Socket::accept(compression: isset($_GET['on']) ?: null);" + LOOP)
    assert WebSocket(daemon, "/", DEFLATE).headers["Sec-WebSocket-Extensions"] is None
    assert WebSocket(daemon, "/?on").send("plain").receive() == "plain"
    client = WebSocket(daemon, "/?on", DEFLATE)
    for text in ["again " * 10_000, "", "again " * 10_000]:
        assert client.write(frame(TEXT, deflated(text.encode()), compressed=True)).receive() == text
    assert client.bytes_read < 5000


def test_a_client_that_breaks_the_rules_is_closed_with_the_code_for_it(site):
    daemon = site(ECHO, settings={"websockets.max_message_bytes": "1KiB", "websockets.compression": True})
    assert WebSocket(daemon).send("a" * 1024).receive() == "a" * 1024
    faults = [
        (1007, frame(TEXT, b"\xff")),
        (1002, frame(TEXT, b"a", masked=False)),
        (1002, frame(3)),
        (1002, frame(CONTINUATION, b"a")),
        (1002, frame(CLOSE, b"\x03\xed")),
        (1009, frame(BINARY, bytes(1025))),
        (1009, frame(BINARY, bytes(1000), final=False) + frame(CONTINUATION, bytes(1000))),
        (1009, frame(BINARY, deflated(bytes(500_000)), compressed=True)),
    ]
    for count, (code, frames) in enumerate(faults, 1):
        assert WebSocket(daemon, "/", DEFLATE).write(frames).closing()[0] == code, frames[:20]
        daemon.wait_until(lambda: daemon.log().count("closed: ") == count, "the handler's end")
        assert daemon.log().rsplit("closed: ", 1)[1].startswith(str(code))


def test_receive_has_a_timeout(site):
    client = WebSocket(site("$socket = Socket::accept(); $socket->send(json_encode([$socket->receive(0), $socket->receive(0.01), $socket->isOpen()]));" + LOOP))
    assert (client.receive(), client.send("a").receive()) == ("[null,null,true]", "a")


def test_misuse_throws(site):
    client = WebSocket(
        site(
            r"""
            $socket = Socket::accept();
            foreach ([
                fn () => Socket::accept(), fn () => $socket->send("\xff", false), fn () => $socket->receive(-1), fn () => $socket->receive(NAN),
                fn () => $socket->close(1006), fn () => $socket->close(1000, str_repeat('a', 124)), fn () => $socket->subscribe(''),
            ] as $call) {
                try { $call(); } catch (Throwable $thrown) { $socket->send($thrown::class); }
            }
            """
        )
    )
    assert [client.receive() for _ in range(7)] == ["LogicException"] + ["ValueError"] * 6


def test_in_classic_mode_a_script_sends_but_cannot_receive(site):
    client = WebSocket(site("$socket = Socket::accept(); try { $socket->receive(); } catch (LogicException $no) { $socket->send($no->getMessage()); }", mode="classic"))
    assert "use worker mode" in client.receive() and client.closing() == (1000, "")


def test_npm_s_ws(site):
    daemon = site("$socket = Socket::accept(['v2'], compression: true);" + LOOP)
    printed = subprocess.check_output(["node", PROJECT / "tests/clients/ws.js", "ws://%s:%d/" % daemon.address], timeout=3 * PATIENCE)
    assert json.loads(printed) == {"protocol": "v2", "extensions": "permessage-deflate", "echoes": [True] * 5, "pong": "there?", "code": 4001}
    daemon.wait_for_log("closed: 4001 done;")


# Closing


def test_the_handler_learns_how_the_client_left(site):
    daemon = site(ECHO)
    first, second = WebSocket(daemon), WebSocket(daemon)
    assert first.close(4000, "бувай").closing()[0] == 4000
    daemon.wait_for_log("closed: 4000 бувай;")
    second.write(frame(CLOSE)).closing()
    daemon.wait_for_log("closed: 1005 ;")
    WebSocket(daemon).connection.reset()
    daemon.wait_for_log("closed: 1006 ;")
    first.connection.close()
    second.connection.close()
    daemon.wait_for_metric("oxphp_websockets", 0)


def test_what_came_before_the_close_is_still_received(site):
    daemon = site("$socket = Socket::accept(); gate('late'); error_log(json_encode([$socket->receive(), $socket->receive(), $socket->send('a')]));")
    WebSocket(daemon).send("last").close().closing()
    daemon.open("late")
    daemon.wait_for_log(r'\["last",null,false\]')


def test_the_handler_closes_after_what_it_has_sent(site):
    client = WebSocket(site("$socket = Socket::accept(); $socket->subscribe('a'); $socket->send('last'); $socket->close(4403, 'go'); $socket->send('late');"))
    assert (client.receive(), client.closing()) == ("last", (4403, "go"))
    assert client.close(4403).connection.at_end()


def test_a_silent_client_is_pinged_and_then_dropped(site):
    daemon = site(ECHO, settings={"websockets.ping_after": "300ms"})
    client = WebSocket(daemon)
    assert client.next() == (PING, b"")
    assert client.write(frame(PONG)).next() == (PING, b"")
    assert client.closing() == (1001, "no answer to a ping") and client.connection.at_end()
    daemon.wait_for_log("closed: 1001")


@pytest.mark.parametrize("failure", ["throw new Exception('no')", "str_repeat('a', 1 << 30)"], ids=["exception", "fatal"])
def test_a_handler_that_fails_closes_its_socket_with_1011(site, mode, failure, no_leak_check):
    daemon = site(f"$socket = Socket::accept(); $socket->subscribe('a'); $socket->send('up'); {failure};", ini={"memory_limit": "64M"})
    for _ in range(2):
        client = WebSocket(daemon)
        assert (client.receive(), client.closing()[0]) == ("up", 1011)


def test_a_thread_s_crash_closes_its_sockets_with_1011(site, faulty):
    daemon = site("isset($_GET['crash']) && fault('SIGSEGV');" + ECHO, ini=faulty)
    client = WebSocket(daemon)
    assert client.send("a").receive() == "a"
    assert daemon.get("/?crash").status == 502
    assert client.closing()[0] == 1011
    daemon.wait_for_log("the server process has been replaced")
    assert WebSocket(daemon).send("a").receive() == "a"


def test_a_stop_closes_sockets_with_1001(site):
    daemon = site("$socket = Socket::accept(); if (isset($_GET['leave'])) { $socket->subscribe('a'); return; }" + LOOP)
    clients = [WebSocket(daemon), WebSocket(daemon, "/?leave")]
    daemon.terminate()
    for each in clients:
        assert each.closing()[0] == 1001
        each.close(1001).connection.close()
    assert daemon.wait() == 0 and "closed: 1001" in daemon.log()


def test_a_reload_closes_sockets_with_1012_and_not_all_at_once(site):
    daemon = site(ECHO, settings={"php.drain_timeout": "2s"})
    waiting = {each.connection.socket: each for each in [WebSocket(daemon) for _ in range(100)]}
    daemon.reload()
    times = []
    while waiting:
        ready = select.select(list(waiting), [], [], PATIENCE)[0]
        assert ready
        for each in map(waiting.pop, ready):
            assert each.closing()[0] == 1012
            each.close(1012).connection.close()
            times.append(time.monotonic())
    assert times[-1] - times[0] > 0.5
    daemon.server()
    assert daemon.log().count("closed: 1012") == 100
    assert WebSocket(daemon).send("a").receive() == "a"


# Limits


def test_open_sockets_use_no_fibers_of_the_limit_and_have_no_time_limit(site):
    daemon = site(
        "if (!Socket::isRequested()) { isset($_GET['slow']) && gate('never'); echo 'page'; return; }" + ECHO,
        settings={"php.max_fibers": 1},
        ini={"max_execution_time": "1"},
    )
    clients = [WebSocket(daemon) for _ in range(20)]
    assert daemon.get("/").text == "page"
    assert daemon.get("/?slow").status == 504
    assert [each.send("a").receive() for each in clients] == ["a"] * 20
    assert daemon.metrics()["oxphp_websockets"] == 20


def test_send_waits_for_a_slow_reader_and_nobody_else_does(site):
    daemon = site(
        """
        $socket = Socket::accept();
        if (isset($_GET['flood'])) {
            for ($n = 0; $n < 400; $n++) {
                $message = str_pad("$n", 100_000);
                $socket->trySend($message) || [mark('behind'), $socket->send($message)];
            }
            mark('sent');
        }
        """
        + LOOP
    )
    slow = WebSocket(daemon, "/?flood")
    daemon.reached("behind")
    assert WebSocket(daemon).send("a").receive() == "a"
    assert not daemon.has_reached("sent")
    assert [int(slow.receive()) for _ in range(400)] == list(range(400))


def test_a_message_that_is_longer_than_the_queue_does_not_cost_a_slow_reader_its_socket(site):
    daemon = site(
        """
        $socket = Socket::accept();
        // The first is more than the kernel takes, and too little for send() to wait.
        $socket->send(str_repeat('a', 10 << 20));
        $socket->send(str_repeat('b', 25 << 20));
        $socket->subscribe('a');
        Topic::publish('a', 'last');
        mark('sent');
        """,
        settings={"websockets.max_queue_bytes": "24MiB"},
    )
    slow = WebSocket(daemon)
    daemon.reached("sent")
    assert [len(slow.receive()) for _ in range(3)] == [10 << 20, 25 << 20, 4]


def test_a_reader_that_has_stopped_is_dropped_at_the_write_timeout(site):
    daemon = site("$socket = Socket::accept(); while ($socket->send(str_repeat('a', 100_000)));" + LOOP, settings={"http.write_timeout": "200ms"})
    WebSocket(daemon)
    daemon.wait_for_log("closed: 1006")


def test_a_client_is_not_read_while_its_handler_is_behind(site):
    daemon = site("$socket = Socket::accept(); gate('busy'); for ($n = 0; $socket->receive() !== 'end'; $n++); $socket->send(\"$n\");")
    client = WebSocket(daemon)
    message, count = frame(BINARY, bytes(10_000)), 0
    while select.select([], [client.connection.socket], [], 0.2)[1]:
        client.write(message)
        count += 1
        assert count < 5000
    daemon.open("busy")
    assert client.send("end").receive() == str(count)
