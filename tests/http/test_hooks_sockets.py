"""Sleeps and socket streams give way to other requests. The test itself plays the peer."""

import re
import select
import socket
import ssl
import subprocess

import pytest
from harness.program import PATIENCE, TROUPE, environment, write_settings

HOOKS = {"php.hooks": "all"}


@pytest.fixture
def peer():
    with socket.create_server(("127.0.0.1", 0), backlog=256) as listener:
        listener.settimeout(PATIENCE)
        yield listener


def address(listener):
    return f"127.0.0.1:{listener.getsockname()[1]}"


def accept(listener):
    connection = listener.accept()[0]
    connection.settimeout(PATIENCE)
    return connection


def test_the_setting_is_reported(app):
    code = "echo json_encode(oxphp_server_info()['runtime_hooks']);"
    daemon = app(code, env={"RUNTIME_HOOKS": "Sleep, streams"})
    assert daemon.get().json() == ["sleep", "streams"]
    assert daemon.internal("/config").json()["runtime_hooks"] == ["sleep", "streams"]
    assert app(code, env={"RUNTIME_HOOKS": "1"}).get().json() == ["sleep", "streams", "net", "curl"]
    assert app(code, settings={"php.hooks": ["net", "streams"]}).get().json() == ["net", "streams"]
    assert app(code).get().json() == []


@pytest.mark.parametrize("value, named", [(["net", "streams", "slep", "curl"], "slep"), ("sleep,files", "sleep,files"), ("net", "net"), (["net", "curl"], "net")])
def test_a_wrong_setting_is_named(tmp_path, value, named):
    config = write_settings(tmp_path / "troupe.yaml", {"php.hooks": value})
    ran = subprocess.run([TROUPE, "check", "--config", config], env=environment({}), capture_output=True, text=True)
    assert ran.returncode == 1
    assert re.search(rf'troupe.yaml:\d+: php.hooks: expected .*net \(with streams\).*got "{named}', ran.stderr)


@pytest.mark.parametrize(
    "call, result",
    [
        ("sleep(0)", 0),
        ("usleep(1000)", None),
        ("time_nanosleep(0, 1000000)", True),
        ("time_sleep_until(microtime(true) + 0.5)", True),
    ],
)
def test_sleeps_overlap(app, call, result):
    daemon = app(
        f"""
        $GLOBALS['arrived']++;
        do {{
            $result = {call};
        }} while ($GLOBALS['arrived'] < 3);
        echo json_encode($result);
        """,
        boot="$arrived = 0;",
        settings={"php.hooks": "sleep"},
    )
    assert [each.json() for each in daemon.get_all(["/"] * 3)] == [result] * 3


@pytest.mark.parametrize("scheme", ["http", "https"])
def test_100_downloads_overlap_on_one_worker(app, peer, certificate, scheme):
    daemon = app(
        f"""
        $context = stream_context_create(['ssl' => ['cafile' => '{certificate.cert}']]);
        $url = "{scheme}://localhost:{peer.getsockname()[1]}/$_GET[n]";
        echo file_get_contents($url, context: $context), http_get_last_response_headers()[1];
        """,
        settings=HOOKS,
    )
    clients = [daemon.begin(f"/?n={n}") for n in range(100)]
    # No handshake begins before all have connected, and no answer before all have asked.
    calls = [accept(peer) for _ in clients]
    if scheme == "https":
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(certificate.cert, certificate.key)
        calls = [tls.wrap_socket(call, server_side=True) for call in calls]
    paths = [call.recv(4096).split()[1] for call in calls]
    for call, path in zip(calls, paths):
        with call:
            call.sendall(b"HTTP/1.0 200 OK\r\nX: %s\r\n\r\n%s " % (path, path))
    assert [each.response().text for each in clients] == [f"/{n} X: /{n}" for n in range(100)]


def test_executor_tasks_are_hooked_whatever_the_setting(app, mode, tmp_path):
    # The write is larger than the socket's buffer, and has no timeout.
    daemon = app(
        f"""
        $tasks = Troupe\\Concurrent\\Executors::common();
        $server = stream_socket_server('unix://{tmp_path}/s');
        $read = $tasks->submit(fn () => strlen(stream_get_contents(stream_socket_accept($server))));
        $wrote = $tasks->submit(fn () => fwrite(stream_socket_client('unix://{tmp_path}/s'), str_repeat('x', 4000000)));
        echo $read->get(), ' ', $wrote->get();
        """,
        ini={"default_socket_timeout": -1},
    )
    assert daemon.get().text == "4000000 4000000"


def test_timeouts_and_errors_are_those_of_php(app, peer):
    code = f"""
        $silent = stream_socket_client('tcp://{address(peer)}');
        stream_set_timeout($silent, 0, 20000);
        $seen = [fgets($silent), stream_get_meta_data($silent)['timed_out'], feof($silent)];
        $read = [$silent];
        $seen[] = [stream_select($read, $none, $none, 0, 20000), $read];
        $seen[] = @stream_socket_client('tls://{address(peer)}', timeout: 0.05);
        $closed = stream_socket_server('tcp://127.0.0.1:0');
        $name = stream_socket_get_name($closed, false);
        fclose($closed);
        $seen[] = [@stream_socket_client("tcp://$name", $number, $text), $text];
        try {{
            usleep(-1);
        }} catch (ValueError $error) {{
            $seen[] = $error->getMessage();
        }}
        echo json_encode($seen);
    """
    refusal = "usleep(): Argument #1 ($microseconds) must be greater than or equal to 0"
    expected = [False, True, False, [0, []], False, [False, "Connection refused"], refusal]
    assert app(code).get().json() == expected
    assert app(code, settings=HOOKS).get().json() == expected


def test_stream_select_suspends_and_takes_descriptors_past_1023(app):
    daemon = app(
        """
        [$near, $far] = $GLOBALS['pair'];
        if (isset($_GET['write'])) {
            return fwrite($far, "one\\ntwo\\n");
        }
        $read = ['idle' => $far, 'busy' => $near];
        mark('selecting');
        echo stream_select($read, $none, $none, null), key($read), fgets($near);
        echo stream_select($read, $none, $none, null), key($read), fgets($near);
        """,
        boot="""
        posix_setrlimit(POSIX_RLIMIT_NOFILE, 2048, 2048);
        $filler = array_map(fn () => fopen(__FILE__, 'r'), range(0, 1024));
        $pair = stream_socket_pair(STREAM_PF_UNIX, STREAM_SOCK_STREAM, 0);
        """,
        settings=HOOKS,
    )
    waiting = daemon.begin()
    daemon.reached("selecting")
    daemon.get("/?write")
    assert waiting.response().text == "1busyone\n1busytwo\n"


@pytest.mark.parametrize(
    "wait", ["sleep(600)", "fgets($socket)", "stream_select($read, $none, $none, null)"]
)
def test_the_time_limit_ends_a_wait(app, peer, wait):
    code = f"""
        $read = [$socket = stream_socket_client('tcp://{address(peer)}')];
        {wait};
        mark('went on');
    """
    daemon = app(code, settings=HOOKS | {"php.request_timeout": "1s"})
    daemon.get()
    daemon.wait_for_log("the request has passed php.request_timeout")
    assert not daemon.has_reached("went on")


@pytest.mark.parametrize(
    "wait", ["fgets($socket)", "stream_socket_enable_crypto($socket, true, STREAM_CRYPTO_METHOD_TLS_CLIENT)"]
)
def test_cancelling_a_wait_closes_its_connection(app, engine, peer, wait):
    daemon = app(
        f"""
        $socket = $GLOBALS['kept'] = stream_socket_client('tcp://{address(peer)}');
        $task = Troupe\\Concurrent\\Executors::common()->submit(function () use ($socket) {{
            try {{
                @{wait};
                mark('went on');
            }} finally {{
                mark('ended');
            }}
        }});
        usleep(1);
        $task->cancel(true);
        """,
        settings=HOOKS,
    )
    daemon.get()
    with accept(peer) as call:
        while call.recv(4096):
            pass
    daemon.reached("ended")
    assert not daemon.has_reached("went on")


@pytest.fixture
def shared(app, peer):
    """A daemon with one socket, its other end, and a request that has asked and awaits the reply."""
    daemon = app(
        """
        $socket = $GLOBALS['socket'];
        mark($_GET['do']);
        echo json_encode(match ($_GET['do']) {
            'read' => [fgets($socket), stream_get_meta_data($socket)['timed_out']],
            'fclose', 'pclose' => $_GET['do']($socket) !== false,
            default => fwrite($socket, $_GET['do']) ? fgets($socket) : null,
        });
        """,
        boot=f"$socket = stream_socket_client('tcp://{address(peer)}');",
        settings=HOOKS,
    )
    first = daemon.begin("/?do=first")
    with accept(peer) as call:
        assert call.recv(100) == b"first"
        yield daemon, call, first


def test_two_requests_on_one_socket_each_get_their_own_reply(shared):
    daemon, call, first = shared
    second = daemon.begin("/?do=second")
    daemon.reached("second")
    assert daemon.get("/?do=read").json() == [False, True]
    assert select.select([call], [], [], 0)[0] == []
    call.sendall(b"1\n")
    assert call.recv(100) == b"second"
    call.sendall(b"2\n")
    assert (first.response().json(), second.response().json()) == ("1\n", "2\n")


@pytest.mark.parametrize("close", ["fclose", "pclose"])
def test_closing_a_socket_ends_the_read_that_is_parked_on_it(shared, close):
    daemon, call, first = shared
    assert daemon.get(f"/?do={close}").json() is True
    assert first.response().json() is False
    assert call.recv(100) == b""
