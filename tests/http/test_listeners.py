"""Several listeners, and the PROXY protocol."""

import re
import select
import socket
import struct
from contextlib import suppress

import pytest

from harness.client import encode_request
from harness.program import environment

pytestmark = pytest.mark.http_versions

SCHEME = "echo $_SERVER['REQUEST_SCHEME'];"
ENDS = "echo \"$_SERVER[REMOTE_ADDR] $_SERVER[REMOTE_PORT] $_SERVER[SERVER_ADDR]\";"
TRUSTED = {"http.proxy_protocol": ["127.0.0.1"]}
TEXT_HEADER = b"PROXY TCP4 192.0.2.1 192.0.2.2 4000 443\r\n"


@pytest.fixture
def sockets(tmp_path_factory):
    """A folder with a path short enough for a socket."""
    return tmp_path_factory.mktemp("run")


def listeners(daemon, count):
    """As (scheme, address), in the order that the newest server has logged them."""
    daemon.wait_for_log(rf"(listening on .*\n.*){{{count}}}")
    found = re.findall(r"listening on (https?)://(?:unix:(\S+)|([\d.]+):(\d+))", daemon.log())
    return [(scheme, path or (host, int(port))) for scheme, path, host, port in found[-count:]]


def schemes_seen(daemon, found, certificate):
    clients = [daemon.connect(certificate.client() if scheme == "https" else None, address=address) for scheme, address in found]
    answers = [client.request("GET", "/").text for client in clients]
    for client in clients:
        client.close()
    return answers


def test_each_listener_has_its_own_scheme_and_outlasts_a_reload(app, certificate, sockets):
    wanted = ["127.0.0.1:0", "http://127.0.0.1:0", "https://127.0.0.1:0", f"unix:{sockets}/a", f"http://unix:{sockets}/b"]
    daemon = app(SCHEME, env=certificate.env | {"LISTEN_ADDR": ",".join(wanted)}, settings={"http.https_only": False})
    found, schemes = listeners(daemon, 5), ["https", "http", "https", "https", "http"]
    assert schemes_seen(daemon, found, certificate) == schemes
    assert "reloaded" in daemon.reload()
    daemon.server()
    assert listeners(daemon, 5) == found
    assert schemes_seen(daemon, found, certificate) == schemes
    assert (daemon.stop(), list(sockets.iterdir())) == (0, [])


def test_a_reload_adds_and_removes_listeners(app, sockets):
    kept, dropped, added = (f"{sockets}/{name}" for name in ("kept", "dropped", "added"))
    daemon = app("echo 'ok';", settings={"http.listen": [f"unix:{dropped}", f"unix:{kept}"]}, started=False)
    del daemon.env["LISTEN_ADDR"]
    daemon.start()
    inode = (sockets / "kept").stat().st_ino
    daemon.config.write_text(daemon.config.read_text().replace(dropped, added))
    assert "reloaded" in daemon.reload()
    daemon.server()
    assert [daemon.connect(address=each).request("GET", "/").text for each in (kept, added)] == ["ok", "ok"]
    assert (sockets / "kept").stat().st_ino == inode
    daemon.wait_until(lambda: not (sockets / "dropped").exists(), "the dropped socket to go")


def test_the_listeners_share_one_limit_and_take_turns(app, sockets):
    daemon = app("", env={"LISTEN_ADDR": f"127.0.0.1:0,unix:{sockets}/a", "MAX_CONNECTIONS": 1})
    holder = daemon.begin()
    assert holder.response().status == 200
    busy = [daemon.begin() for _ in range(4)]
    other = daemon.connect(address=f"{sockets}/a").begin("GET", "/")
    daemon.wait_for_metric("oxphp_accept_stalled", 1)
    assert holder.request("GET", "/").status == 200
    waiting = {client.socket: client for client in [*busy, other]}
    assert select.select(list(waiting), [], [], 0)[0] == []

    served = [holder]
    while waiting:
        served[-1].close()
        [ready] = daemon.wait_until(lambda: select.select(list(waiting), [], [], 0)[0], "the next client's turn")
        served.append(waiting.pop(ready))
        assert served[-1].response().status == 200
    assert other in served[1:3]


def test_systemd_may_pass_several_sockets(app, certificate, sockets):
    daemon = app(SCHEME, env=certificate.env, settings={"http.https_only": False}, started=False)
    paths = [f"{sockets}/{name}" for name in "abcd"]
    options = [*(f"--listen={each}" for each in paths), *(f"--setenv={name}" for name in environment(daemon.env))]
    daemon.launch(["systemd-socket-activate", *options, "--fdname=plain:http:internal:http"])
    daemon.wait_for_log(r"Listening on .* as 6\.")
    assert daemon.connect(address=paths[2], http_version="1.1").request("GET", "/healthz").status == 200
    found = [("https", paths[1]), ("https", paths[3]), ("http", paths[0])]
    assert listeners(daemon, 3) == found
    assert schemes_seen(daemon, found, certificate) == ["https", "https", "http"]
    assert "reloaded" in daemon.reload()
    daemon.server()
    assert schemes_seen(daemon, found, certificate) == ["https", "https", "http"]


# The PROXY protocol


def binary_header(command, family, rest=b""):
    return b"\r\n\r\n\0\r\nQUIT\n" + struct.pack("!BBH", command, family, len(rest)) + rest


def packed(family, *addresses):
    return b"".join(socket.inet_pton(family, each) for each in addresses) + struct.pack("!HH", 4000, 443)


PADDING = struct.pack("!BH", 4, 300) + bytes(300)
HEADERS = {
    TEXT_HEADER: "192.0.2.1 4000 192.0.2.2",
    b"PROXY TCP6 2001:db8::1 2001:db8::2 4000 443\r\n": "2001:db8::1 4000 2001:db8::2",
    binary_header(0x21, 0x11, packed(socket.AF_INET, "192.0.2.1", "192.0.2.2") + PADDING): "192.0.2.1 4000 192.0.2.2",
    binary_header(0x21, 0x21, packed(socket.AF_INET6, "2001:db8::1", "2001:db8::2")): "2001:db8::1 4000 2001:db8::2",
    b"PROXY UNKNOWN\r\n": "127.0.0.1 {port} 127.0.0.1",
    binary_header(0x20, 0): "127.0.0.1 {port} 127.0.0.1",
}


def is_dropped(client):
    with suppress(ConnectionResetError):
        return client.at_end()
    return True


@pytest.mark.parametrize("secure", [False, True], ids=["http", "https"])
def test_a_trusted_peer_names_the_client(app, certificate, secure):
    daemon = app(ENDS, settings=TRUSTED, env=certificate.env if secure else {})
    for header, ends in HEADERS.items():
        client = daemon.connect(certificate.client() if secure else None, preamble=header)
        expected = ends.format(port=client.socket.getsockname()[1])
        assert [client.request("GET", "/").text for _ in range(2)] == [expected] * 2
    assert daemon.internal("/healthz").status == 200


def test_the_peer_of_a_unix_socket_counts_as_loopback(app, sockets):
    daemon = app(ENDS, settings=TRUSTED, env={"LISTEN_ADDR": f"unix:{sockets}/a"})
    assert daemon.connect(preamble=TEXT_HEADER).request("GET", "/").text == HEADERS[TEXT_HEADER]


@pytest.mark.http_versions("1.1")
def test_a_header_may_be_split_anywhere(app):
    daemon = app(ENDS, settings=TRUSTED | {"http.io_threads": 1})
    other = daemon.connect(preamble=TEXT_HEADER)
    for header in [each for each, ends in HEADERS.items() if ends.startswith("192")]:
        for cut in [0, 1, 6, 12, 15, 16, len(header) - 1]:
            client = daemon.connect(preamble=header[:cut])
            # The one I/O thread has read the first part by the time that it has answered these.
            assert [other.request("GET", "/").status for _ in range(2)] == [200, 200]
            assert client.send(header[cut:] + encode_request("GET", "/")).response().text == HEADERS[header]


@pytest.mark.http_versions("1.1")
def test_no_other_peer_may_send_one(app):
    daemon = app(ENDS, settings={"http.proxy_protocol": ["192.0.2.0/24"]})
    assert daemon.get().text.startswith("127.0.0.1 ")
    assert daemon.connect().send(TEXT_HEADER + encode_request("GET", "/")).response().status == 400


@pytest.mark.http_versions("1.1")
def test_a_trusted_peer_must_send_a_good_one_in_time(app):
    daemon = app("mark('ran');", settings=TRUSTED | {"http.header_timeout": "200ms"})
    for header in [b"", b"PROXY TCP4 192.0.2.1\r\n", b"PROXY " + b"a" * 200, binary_header(0x21, 0x11, b"short")]:
        assert is_dropped(daemon.connect().send(header + encode_request("GET", "/")))
    assert daemon.connect(preamble=TEXT_HEADER[:-1]).at_end()
    assert daemon.log().count("127.0.0.1 is in http.proxy_protocol, but sent no valid PROXY header") == 4
    assert not daemon.has_reached("ran")
