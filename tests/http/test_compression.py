"""gzip, Brotli and zstd."""

import ctypes
import gzip
import random

import pytest

pytestmark = pytest.mark.http_versions

ROOM = 4 << 20


def unbrotli(data):
    out, size = ctypes.create_string_buffer(ROOM), ctypes.c_size_t(ROOM)
    decode = ctypes.CDLL("libbrotlidec.so.1").BrotliDecoderDecompress
    assert decode(ctypes.c_size_t(len(data)), data, ctypes.byref(size), out) == 1
    return out.raw[: size.value]


def unzstd(data):
    out = ctypes.create_string_buffer(ROOM)
    decode = ctypes.CDLL("libzstd.so.1").ZSTD_decompress
    size = decode(out, ctypes.c_size_t(ROOM), data, ctypes.c_size_t(len(data)))
    assert size >= 0
    return out.raw[:size]


DECODERS = {"gzip": gzip.decompress, "br": unbrotli, "zstd": unzstd}
GZIP = {"Accept-Encoding": "gzip"}
PAGE = "foreach ($_GET['h'] ?? [] as $line) header($line); echo str_repeat('a', $_GET['n'] ?? 5000);"


@pytest.mark.parametrize("coding", DECODERS)
def test_scripts_and_files_of_any_size_decode_to_the_original(app, coding):
    daemon = app("echo file_get_contents('php://input');")
    client, asks = daemon.connect(), {"Accept-Encoding": coding}
    for size in [1024, 65_536, 65_538, 131_072, 3_000_000]:
        text = random.Random(size).randbytes(size // 2).hex().encode()
        path = "/" + daemon.write(f"{size}.txt", text).name
        assert client.request("HEAD", path, asks).headers["Content-Encoding"] == coding
        for answer in client.request("POST", "/", asks, text), client.request("GET", path, asks):
            assert answer.headers["Content-Encoding"] == coding
            assert answer.headers["Vary"] == "Accept-Encoding"
            assert len(answer.body) < size and DECODERS[coding](answer.body) == text


def test_the_clients_weights_decide_and_then_the_servers_order(app):
    daemon = app(PAGE)
    for accepted, coding in {
        "gzip, deflate, br, zstd": "br",
        "GZIP": "gzip",
        "br;q=0.5, gzip ; q=0.8": "gzip",
        "br;q=0, *": "zstd",
        "gzip;q=0": None,
        "gzip;q=0.5, identity": None,
        "deflate": None,
        "": None,
    }.items():
        headers = daemon.get("/", {"Accept-Encoding": accepted}).headers
        assert (headers["Content-Encoding"], headers["Vary"]) == (coding, "Accept-Encoding"), accepted


@pytest.mark.parametrize("setting, coding", [("Gzip, br", "gzip"), ("off", None)])
def test_the_setting_chooses_the_encodings(app, setting, coding):
    daemon = app(PAGE, env={"COMPRESSION_ENCODINGS": setting})
    assert daemon.get("/", {"Accept-Encoding": "*"}).headers["Content-Encoding"] == coding


def test_what_cannot_gain_or_must_not_change_is_left_alone(app):
    daemon = app(PAGE)
    for query in [
        "n=1023",
        "h[]=Content-Type:image/png",
        "h[]=Content-Type:text/event-stream",
        "h[]=Content-Encoding:custom",
        "h[]=Cache-Control:public,No-Transform",
        "h[]=HTTP/1.1+206+Partial",
    ]:
        assert set(daemon.get("/?" + query, GZIP).text) == {"a"}, query
    old = daemon.connect(http_version="1.1").send("GET /?n=100000 HTTP/1.0\r\nAccept-Encoding: gzip\r\n\r\n")
    assert old.response().text == "a" * 100_000

    noise = random.Random(1).randbytes(5000)
    daemon.write("noise.txt", noise)
    assert daemon.get("/noise.txt", GZIP).body == noise
    stream = app("echo str_repeat('a', 5000); oxphp_stream_flush();")
    assert stream.get("/", GZIP).text == "a" * 5000


def test_a_compressed_copy_has_a_weak_tag(app):
    daemon, path = app(PAGE), '/?h[]=ETag:"v1"&h[]=Vary:Cookie'
    assert daemon.get(path).headers["ETag"] == '"v1"'
    headers = daemon.get(path, GZIP).headers
    assert (headers["ETag"], headers.get_all("Vary")) == ('W/"v1"', ["Cookie", "Accept-Encoding"])
    same = daemon.get(path + "&h[]=HTTP/1.1+304+Same", GZIP | {"If-None-Match": 'W/"v1"'})
    assert (same.status, same.headers["ETag"]) == (304, 'W/"v1"')
