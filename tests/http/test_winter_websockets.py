"""Winter's `WebSocket` class, as a service on the site's own listener."""

import http.client
import json
import re
import socket
import struct
import subprocess

import pytest

from harness.program import PATIENCE, TROUPE, environment

TEXT, BINARY, CLOSE, PING = 1, 2, 8, 9

HEAD = r"""<?php
use Flytachi\Winter\Kernel\Http\Contracts\HttpRequest;
use Flytachi\Winter\Kernel\WebSocket\{Connection, Frame, WebSocket};
require_once getenv('GATES_PHP');
function say(...$words) { echo '<', implode(' ', $words), ">\n"; }

// It runs a text message as PHP, and a handshake's X-Run header too.
abstract class Base extends WebSocket {
    protected ?string $path = '/chat';
    protected function onStart(): void { say('up'); }
    protected function onHandshake(Connection $conn, HttpRequest $request): bool {
        return eval($request->getHeader('X-Run') ?? ';') ?? true;
    }
    protected function onOpen(Connection $conn): void { $conn->send("hello $conn->id"); }
    protected function onMessage(Connection $conn, Frame $frame): void {
        $frame->isBinary ? $conn->sendBinary($frame->data) : $conn->send(json_encode(eval($frame->data)));
    }
    protected function onClose(Connection $conn, int $code, string $reason): void {
        say('close', $conn->id, $code, ...array_filter([$reason]));
    }
}
"""


class Client:
    def __init__(self, address, path, headers):
        self.socket = socket.create_connection(address, PATIENCE)
        self.input = self.socket.makefile("rb")
        fields = {
            "Host": "localhost",
            "Connection": "Upgrade",
            "Upgrade": "websocket",
            "Sec-WebSocket-Version": "13",
            "Sec-WebSocket-Key": "AAECAwQFBgcICQoLDA0ODw==",
        }
        lines = "".join(f"{name}: {value}\r\n" for name, value in (fields | headers).items())
        self.socket.sendall(f"GET {path} HTTP/1.1\r\n{lines}\r\n".encode())

    def status(self):
        status = int(self.input.readline().split()[1])
        self.headers = http.client.parse_headers(self.input)
        return status

    def opened(self):
        assert self.status() == 101
        self.id = int(self.text().removeprefix("hello "))
        return self

    def send(self, data, kind=TEXT):
        data = data.encode() if isinstance(data, str) else data
        length = bytes([0x80 | len(data)]) if len(data) < 126 else struct.pack("!BH", 0x80 | 126, len(data))
        self.socket.sendall(bytes([0x80 | kind]) + length + bytes(4) + data)

    def frame(self):
        first, length = self.input.read(2)
        if length >= 126:
            length = int.from_bytes(self.input.read(2 if length == 126 else 8), "big")
        return first & 15, self.input.read(length)

    def text(self):
        kind, data = self.frame()
        assert kind == TEXT, data
        return data.decode()

    def value(self, expression):
        self.send(f"return {expression};")
        return json.loads(self.text())

    def closing(self):
        """The code and the reason that come next. It then hangs up."""
        kind, data = self.frame()
        assert kind == CLOSE, data
        self.hang_up()
        return int.from_bytes(data[:2], "big"), data[2:].decode()

    def hang_up(self):
        self.input.close()
        self.socket.close()


@pytest.fixture
def chat(serve):
    """Starts a daemon whose service `Chat` has those members. `call()` sends it a handshake."""
    clients = []

    def start(members="", *, more="", services=({"class": "Chat", "backoff": "1ms"},), files=None, settings=None):
        files = {"classes.php": f"{HEAD} class Chat extends Base {{ {members} }} {more}", "index.php": "page", **(files or {})}
        daemon = serve(files, settings={"async.bootstrap": "public/classes.php", "services": list(services), **(settings or {})})

        def call(headers=None, path="/chat"):
            clients.append(Client(daemon.address, path, headers or {}))
            return clients[-1]

        daemon.call = call
        daemon.join = lambda *arguments, **named: call(*arguments, **named).opened()
        hear(daemon, "up", len(services))
        return daemon

    yield start
    for each in clients:
        each.hang_up()


def said(daemon):
    return re.findall(r"service \S+: <(.*)>", daemon.log())


def hear(daemon, words, times=1):
    daemon.wait_until(lambda: said(daemon).count(words) >= times, repr(words))


def test_a_client_connects_talks_and_leaves(chat, engine):
    daemon = chat()
    client = daemon.join()
    assert client.value("[$conn->isOpen(), $this->count(), $this->connection($conn->id) === $conn]") == [True, 1, True]
    assert client.value("$conn->remoteAddress") == "%s:%d" % client.socket.getsockname()
    client.send(b"bytes", BINARY)
    assert client.frame() == (BINARY, b"bytes")
    client.send(b"\x0f\xa0bye", CLOSE)
    hear(daemon, "close 1 4000 bye")
    daemon.join().hang_up()
    hear(daemon, "close 2 1006")
    assert daemon.join().value("[array_keys($this->connections()), $this->connection(1)]") == [[3], None]


def test_the_service_closes_a_client_after_what_it_has_sent(chat):
    daemon = chat()
    first, second = daemon.join(), daemon.join()
    steps = "[($c = $this->connection(1))->send('last'), $c->close(4001, 'out'), $c->isOpen(), $c->send('more')]"
    assert second.value(steps) == [True, None, False, False]
    assert (first.text(), first.closing()) == ("last", (4001, "out"))
    hear(daemon, "close 1 4001 out")


def test_a_broadcast_reaches_all_but_the_exception(chat):
    daemon = chat()
    sender, *others = [daemon.join() for _ in range(3)]
    assert sender.value("$this->broadcast('others', except: $conn)") == 2
    sender.send("return $this->broadcast('all');")
    assert [sender.text(), sender.text()] == ["all", "3"]
    assert [[each.text(), each.text()] for each in others] == [["others", "all"]] * 2


def test_a_send_to_a_client_that_is_behind_is_dropped(chat):
    daemon = chat()
    slow, other = daemon.join(), daemon.join()
    other.send("for ($n = 0; $this->connection(1)->send(str_repeat('x', 50_000)); ++$n); return $n;")
    for _ in range(int(other.text())):
        assert slow.text() == "x" * 50_000
    assert slow.value("1") == 1


def test_the_handshake_shows_its_request_and_keeps_values(chat):
    headers = {"X-Run": "$conn->set('user', $request->getCookie('user')); $conn->set('none', null);", "Cookie": "a=1; user=A%20B"}
    client = chat().join(headers, "/chat?room[]=7")
    assert client.value("[$conn->get('user'), $conn->has('none'), $conn->has('x'), $conn->get('x')]") == ["A B", True, False, None]
    asked = "[($r = $conn->request())->getMethod(), $r->getUri(), $r->getQueryParams(), $r->getClientIp(), $r->isSecure()]"
    assert client.value(asked) == ["GET", "/chat?room[]=7", {"room": ["7"]}, "127.0.0.1", False]
    assert client.value("$conn->request()->getHeaders()")["host"] == "localhost"


def test_refusals(chat):
    daemon = chat("protected int $maxConnections = 2;")
    runs = ["return false;", "$conn->close();", "throw new Exception('no entry');", "$conn->send('early');", "exit;"]
    assert [daemon.call({"X-Run": each}).status() for each in runs] == [403, 403, 500, 500, 500]
    daemon.wait_for_log("onHandshake.. failed.*no entry")
    daemon.wait_for_log("LogicException: nothing can be sent before onOpen")
    assert (daemon.get("/chat").status, daemon.post("/chat", "body").status) == (426, 426)
    assert daemon.call({"Sec-WebSocket-Key": "short"}).status() == 400
    assert (daemon.call(path="/").status(), daemon.get("/").text) == (200, "page")
    first, _ = daemon.join(), daemon.join()
    assert daemon.call().status() == 503
    first.hang_up()
    hear(daemon, f"close {first.id} 1006")
    daemon.join()
    assert said(daemon) == ["up", f"close {first.id} 1006"]


@pytest.mark.parametrize(
    "allowed, statuses",
    [("null", [101, 101, 403]), ("['https://B.test']", [101, 403, 101]), ("['*']", [101, 101, 101])],
)
def test_a_foreign_origin_is_refused(chat, allowed, statuses):
    daemon = chat(f"protected ?array $allowedOrigins = {allowed};", settings={"websockets.origins": ["https://a.test"]})
    origins = ["http://localhost", "https://a.test", "https://b.test"]
    assert [daemon.call({"Origin": each}).status() for each in origins] == statuses


def test_a_hook_that_waits_holds_up_only_its_own_client(chat):
    daemon = chat()
    slow, gone = daemon.call({"X-Run": "gate('shake');"}), daemon.call({"X-Run": "mark('gone'); gate('shake');"})
    daemon.reached("shake")
    daemon.reached("gone")
    gone.hang_up()
    busy = daemon.join()
    busy.send("gate('message'); return 1;")
    busy.send("return 2;")
    daemon.reached("message")
    other = daemon.join()
    assert other.value("$this->count()") == 2
    daemon.open("shake")
    daemon.open("message")
    assert (slow.opened().value("0"), busy.text(), busy.text()) == (0, "1", "2")
    # The stop waits for every handshake, that of the client who left too.
    for each in (slow, busy, other):
        each.hang_up()
    assert daemon.stop() == 0


def test_an_exception_is_logged_and_the_client_stays(chat):
    daemon = chat()
    client = daemon.join()
    client.send("throw new DomainException('bad message');")
    assert client.value("1") == 1
    daemon.wait_for_log("Chat: a hook failed for the client 1.*DomainException: bad message")


def test_on_error_hears_of_every_hook_and_may_throw_itself(chat):
    daemon = chat("""
    protected function onOpen(Connection $conn): void { parent::onOpen($conn); throw new Error('open'); }
    protected function onClose(Connection $conn, int $code, string $reason): void { throw new Error('close'); }
    protected function onError(Connection $conn, Throwable $e): void { say($e->getMessage()); throw new Error('again'); }""")
    client = daemon.join()
    client.send("throw new Error('message');")
    assert client.value("1") == 1
    client.hang_up()
    hear(daemon, "close")
    assert said(daemon) == ["up", "open", "message", "close"]
    daemon.wait_for_log("onError.. failed.*again")


def test_exit_in_a_hook_closes_only_its_client(chat):
    daemon = chat()
    client, other = daemon.join(), daemon.join()
    client.send("exit;")
    assert client.closing() == (1011, "")
    hear(daemon, "close 1 1011")
    assert other.value("$this->count()") == 1


def test_a_fatal_error_closes_all_and_the_service_starts_again(chat):
    daemon = chat()
    client, other = daemon.join(), daemon.join()
    client.send("class Chat {}")
    assert (client.closing(), other.closing()) == ((1011, ""), (1011, ""))
    hear(daemon, "up", 2)
    assert daemon.join().value("$this->count()") == 1


def test_the_limit_on_size(chat):
    daemon = chat("protected int $maxFrameSize = 10; protected float $heartbeat = 0;")
    client = daemon.join()
    client.send(bytes(10), BINARY)
    assert client.frame() == (BINARY, bytes(10))
    client.send(bytes(11), BINARY)
    assert client.closing()[0] == 1009
    hear(daemon, "close 1 1009")


def test_the_server_header(chat):
    client = chat("protected ?string $serverHeader = 'Chat';").join()
    assert client.headers.get_all("Server") == ["Chat"]


def test_a_missed_pong_closes_the_client(chat):
    client = chat("protected float $heartbeat = 0.02; protected function onOpen(Connection $conn): void {}").call()
    assert (client.status(), client.frame()[0], client.closing()[0]) == (101, PING, 1001)


def test_a_class_with_no_path_takes_the_other_paths_and_leaves_the_pages(chat):
    rest = "class Rest extends Base { protected ?string $path = null; }"
    daemon = chat(more=rest, services=[{"class": "Chat"}, {"class": "Rest"}])
    assert [daemon.join(path=each).value("static::class") for each in ("/chat", "/", "/a/b")] == ["Chat", "Rest", "Rest"]
    assert daemon.get("/").text == "page"


def test_a_path_has_one_class(chat):
    daemon = chat(more="class Twin extends Base {}")
    daemon.join().value("Twin::dispatch()")
    daemon.wait_for_log("Another WebSocket class has that path")
    assert daemon.join().value("static::class") == "Chat"


def test_a_shutdown_closes_with_1001_and_waits_for_the_hooks(chat):
    daemon = chat("protected function onShutdown(): void { say('shutdown'); }")
    client = daemon.join()
    client.send("gate('busy'); say('done');")
    daemon.reached("busy")
    daemon.terminate()
    assert client.closing() == (1001, "")
    daemon.open("busy")
    assert (daemon.wait(), said(daemon)) == (0, ["up", "done", "close 1 1001", "shutdown"])


def test_a_reload_closes_with_1012_and_the_next_server_takes_over(chat):
    daemon = chat(settings={"php.drain_timeout": "1h"})
    client = daemon.join()
    daemon.reload()
    assert client.closing() == (1012, "")
    hear(daemon, "up", 2)
    assert daemon.join().value("$this->count()") == 1
    assert said(daemon) == ["up", "close 1 1012", "up"]


def test_clients_get_503_while_it_stops_and_wait_while_it_starts_again(chat):
    members = """protected function onShutdown(): void { gate('end'); }
    protected function onStart(): void { say('up'); file_exists(getenv('GATES') . '/end.open') && gate('start'); }"""
    daemon = chat(members, services=[{"class": "Chat", "restart": "always", "backoff": "1ms"}])
    client = daemon.join()
    client.send("$this->requestStop();")
    assert (client.text(), client.closing()) == ("null", (1001, ""))
    daemon.reached("end")
    assert daemon.call().status() == 503
    daemon.open("end")
    daemon.reached("start")
    early = daemon.call()
    daemon.open("start")
    assert early.opened().value("$this->count()") == 1


def test_the_grace_bounds_a_hook(chat):
    daemon = chat("protected float $grace = 0.05;", settings={"php.drain_timeout": "1h"})
    daemon.join().send("gate('for ever');")
    daemon.reached("for ever")
    daemon.reload()
    hear(daemon, "up", 2)
    assert daemon.join().value("1") == 1


def test_a_script_starts_it_and_a_spawned_task_sends(chat):
    members = """protected function onStart(): void {
        say('up');
        $this->spawn(function () { gate('tick'); $this->broadcast('tick'); });
    }"""
    files = {"main.php": "<?php require_once __DIR__ . '/classes.php'; Chat::start();"}
    daemon = chat(members, services=[{"script": "public/main.php"}], files=files)
    client = daemon.join()
    daemon.open("tick")
    assert client.text() == "tick"


@pytest.mark.parametrize(
    "members, message",
    [("", "needs the listener of `troupe serve`"), ("protected ?string $path = 'chat';", "Chat::$path must start with a slash")],
)
def test_one_that_cannot_serve_says_why(tmp_path, members, message):
    (tmp_path / "main.php").write_text(f"""<?php class Chat extends Troupe\\WebSocket\\WebSocket {{
        {members} protected function onMessage($conn, $frame): void {{}} }} Chat::start();""")
    ran = subprocess.run([TROUPE, "run", "main.php"], cwd=tmp_path, env=environment({}), capture_output=True, text=True, timeout=PATIENCE)
    assert (ran.returncode, message in ran.stdout + ran.stderr) == (255, True)
