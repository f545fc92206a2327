"""Unix sockets and IPv6."""

import socket
import stat

import pytest

from harness.daemon import Daemon

CODE = "echo $_SERVER['REMOTE_ADDR'];"


def test_a_unix_socket_replaces_a_stale_one_and_is_removed(app, tmp_path):
    path = tmp_path / "s"
    with socket.socket(socket.AF_UNIX) as stale:
        stale.bind(str(path))
    daemon = app(CODE, env={"LISTEN_ADDR": f"unix:{path}"})
    assert daemon.get().text == "127.0.0.1"
    assert stat.S_IMODE(path.stat().st_mode) == 0o666
    assert daemon.stop() == 0
    assert not path.exists()


def test_a_live_socket_or_another_file_is_left_alone(app, tmp_path):
    first = app(CODE, env={"LISTEN_ADDR": f"unix:{tmp_path}/s"})
    (tmp_path / "f").write_text("kept")
    for name, words in {"s": "already in use", "f": "not a socket", "x" * 108: "at most"}.items():
        (home := tmp_path / f"home-{name}").mkdir()
        second = Daemon(home, env={"LISTEN_ADDR": f"unix:{tmp_path}/{name}"})
        try:
            with pytest.raises(AssertionError, match=words):
                second.start()
        finally:
            second.stop()
    assert first.get().status == 200
    assert (tmp_path / "f").read_text() == "kept"


def test_ipv6(app):
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        pytest.skip("this machine has no IPv6 loopback")
    assert app(CODE, env={"LISTEN_ADDR": "[::1]:0"}).get().text == "::1"
