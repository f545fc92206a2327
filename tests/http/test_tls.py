"""HTTPS."""

import gzip
import random
import ssl
import subprocess

import pytest

from harness.client import encode_request
from harness.program import PATIENCE, TROUPE, environment
from harness.tls import Certificate


@pytest.mark.parametrize("version", [ssl.TLSVersion.TLSv1_2, ssl.TLSVersion.TLSv1_3])
def test_php_sees_https_and_pipelining_works(app, certificate, version):
    code = "echo $_SERVER['HTTPS'], $_SERVER['SERVER_PORT'], $_SERVER['REQUEST_URI'];"
    client = app(code, env=certificate.env).connect(certificate.client(version))
    client.send(b"".join(encode_request("GET", f"/{n}", {"X": "x" * 900}) for n in range(100)))
    assert [client.response().text for _ in range(100)] == [f"on443/{n}" for n in range(100)]


def test_bodies_of_every_size_arrive_intact(app, certificate):
    daemon = app("echo file_get_contents('php://input');", env=certificate.env)
    client = daemon.connect(certificate.client())
    for size in [0, 1, *range(16_180, 16_390, 7), 7_000_000]:
        body = random.Random(size).randbytes(size)
        assert client.request("POST", "/", body=body).body == body
        answer = client.request("GET", f"/{daemon.write(f'{size}.bin', body).name}")
        assert answer.body == body
    answer = client.request("POST", "/", {"Accept-Encoding": "gzip"}, body)
    assert gzip.decompress(answer.body) == body


def test_a_stream_without_chunks_ends_with_close_notify(app, certificate):
    daemon = app("echo 'a'; oxphp_stream_flush(); echo 'b';", env=certificate.env)
    assert daemon.connect(certificate.client()).send("GET / HTTP/1.0\r\n\r\n").response().text == "ab"


def test_an_older_version_is_refused(app, certificate):
    daemon = app("echo 'ok';", env=certificate.env | {"TLS_MIN_VERSION": "1.3"})
    with pytest.raises(ssl.SSLError, match="PROTOCOL_VERSION"):
        daemon.connect(certificate.client(ssl.TLSVersion.TLSv1_2))
    assert daemon.connect(certificate.client()).request("GET", "/").text == "ok"


def test_a_stalled_handshake_and_plain_http_are_dropped(app, certificate):
    daemon = app("", env=certificate.env, settings={"http.header_timeout": "100ms"})
    assert daemon.connect().at_end()
    assert daemon.connect().send(b"\x16\x03\x01\x02\x00\x01").at_end()
    assert daemon.connect().send("GET /").at_end()


def test_a_bad_file_is_one_line_at_start(certificate, tmp_path):
    other = Certificate(tmp_path)
    (tmp_path / "public").mkdir()
    for change, words in [
        ({"TLS_KEY": ""}, "needs both"),
        ({"TLS_KEY": other.key}, "is not the key of the certificate"),
        ({"TLS_KEY": other.cert}, "as a PEM key"),
        ({"TLS_CERT": other.key}, "as a PEM certificate"),
        ({"TLS_CERT": "absent.pem"}, "No such file"),
    ]:
        ran = subprocess.run(
            [TROUPE, "serve"],
            cwd=tmp_path,
            env=environment(certificate.env | change | {"LISTEN_ADDR": 0, "INTERNAL_ADDR": "off"}),
            capture_output=True,
            text=True,
            timeout=PATIENCE,
        )
        [line] = (ran.stdout + ran.stderr).splitlines()
        assert ran.returncode != 0 and words in line
