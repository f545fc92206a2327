"""Large bodies and many connections."""

import hashlib
import resource

import pytest

pytestmark = pytest.mark.http_versions

MIB = 1 << 20
ALLOWED_GROWTH = 16_000_000


@pytest.fixture(params=["http", "https"])
def transport(request, certificate):
    return (certificate.env, certificate.client()) if request.param == "https" else ({}, None)


def sparse_file(daemon, name, size):
    with daemon.write(name, b"").open("r+b") as file:
        file.truncate(size)


def test_a_1_gib_download_takes_constant_memory(serve, transport, frees_at_once):
    daemon = serve(env=transport[0])
    sparse_file(daemon, "big.bin", 1024 * MIB)
    client = daemon.connect(transport[1])
    before = daemon.memory()
    head = client.begin("GET", "/big.bin").response(head_only=True)
    assert head.headers["Content-Length"] == str(1024 * MIB)
    assert sum(len(client.read(MIB)) for _ in range(1024)) == 1024 * MIB
    assert daemon.memory("VmHWM") - before < ALLOWED_GROWTH


@pytest.mark.parametrize("coding", ["br", "zstd", "gzip"])
def test_compression_takes_constant_memory(serve, coding, frees_at_once):
    daemon = serve()
    sparse_file(daemon, "big.txt", 64 * MIB)
    before = daemon.memory()
    assert daemon.get("/big.txt", {"Accept-Encoding": coding}).headers["Content-Encoding"] == coding
    assert daemon.memory("VmHWM") - before < ALLOWED_GROWTH


def test_a_60_mib_upload_takes_constant_memory(app, mode, transport, frees_at_once):
    limits = {"post_max_size": "64M", "upload_max_filesize": "64M"}
    daemon = app("echo md5_file($_FILES['f']['tmp_name']);", ini=limits, env=transport[0])
    content = bytes(range(256)) * (60 * MIB // 256)
    part = b'--edge\r\nContent-Disposition: form-data; name="f"; filename="f"\r\n\r\n'
    form = {"Content-Type": "multipart/form-data; boundary=edge"}
    before = daemon.memory()
    client = daemon.connect(transport[1])
    answer = client.request("POST", "/", form, part + content + b"\r\n--edge--\r\n")
    assert answer.text == hashlib.md5(content).hexdigest()
    assert daemon.memory("VmHWM") - before < ALLOWED_GROWTH


@pytest.mark.http_versions("1.1")
def test_5000_idle_connections_hold_no_worker_and_little_memory(app, frees_at_once):
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    daemon = app("echo 'ok';", settings={"http.header_timeout": "10m"})
    before = daemon.memory()
    idle = [daemon.connect() for _ in range(5000)]
    assert daemon.get().text == "ok"
    assert daemon.memory() - before < ALLOWED_GROWTH
    assert {client.request("GET", "/").text for client in idle[::100]} == {"ok"}


def test_responses_share_a_limit_on_temporary_files(app, mode):
    code = "for ($i = 0; $i < $_GET['mib']; $i++) echo str_repeat('a', 1 << 20);"
    daemon = app(code, env={"RESPONSE_SPOOL_MAX_BYTES": 50 * MIB})
    assert daemon.get("/?mib=51").status == 503

    unread = daemon.begin("/?mib=48")
    assert not unread.at_end()
    assert daemon.get("/?mib=3").status == 503
    assert daemon.get("/?mib=1").status == 200
    assert len(unread.response().body) == 48 * MIB
    assert len(unread.request("GET", "/?mib=50").body) == 50 * MIB
