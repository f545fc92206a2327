"""Real clients speak HTTP/2 with the daemon."""

import base64
import hashlib
import os
import random
import subprocess

import pytest

from harness.program import PATIENCE

REPORT = "echo $_SERVER['SERVER_PROTOCOL'], ' ', md5(file_get_contents('php://input'));"
HINT = "header('Link: </a.css>; rel=preload; as=style'); headers_send(103);"


def run(*command, **options):
    return subprocess.run(command, capture_output=True, check=True, timeout=3 * PATIENCE, **options).stdout.decode()


@pytest.fixture(params=["http", "https"])
def site(request, app, certificate):
    """Like `app`, but gives the URL."""

    def start(code, **options):
        daemon = app(code, env=certificate.env if request.param == "https" else {}, **options)
        return f"{request.param}://localhost:{daemon.address[1]}/"

    return start


def test_curl(site, certificate):
    url = site(HINT + REPORT, settings={"http.max_body_bytes": 6_000_000})
    curl = ["curl", "-q", "-sSi", "--noproxy", "*", "--cacert", certificate.cert, "--data-binary", "@-", url]
    curl += [] if url.startswith("https") else ["--http2-prior-knowledge"]
    body = random.Random(1).randbytes(5_000_000)
    hints, head, text = run(*curl, input=body).split("\r\n\r\n")
    assert hints.splitlines() == ["HTTP/2 103 ", "link: </a.css>; rel=preload; as=style"]
    assert (head.split()[:2], text) == (["HTTP/2", "200"], "HTTP/2.0 " + hashlib.md5(body).hexdigest())
    assert run(*curl, input=body * 2).startswith("HTTP/2 413")


def test_nghttp_with_small_windows(site):
    text = random.Random(1).randbytes(500_000).hex()
    url = site("echo $_SERVER['SERVER_PROTOCOL'];", files={"a.txt": text})
    assert run("nghttp", url) == "HTTP/2.0"
    assert run("nghttp", "--window-bits=12", "--connection-window-bits=14", url + "a.txt") == text


def test_h2load(site):
    report = run("h2load", "--requests=4000", "--clients=4", "--max-concurrent-streams=20", site(HINT + "echo 'ok';"))
    assert "4000 succeeded, 0 failed" in report and "Application protocol: h2" in report


PAGE = """<!doctype html><link rel=stylesheet href=/a.css><body><script>
const upload = new XMLHttpRequest();
upload.open('POST', '/', false);
upload.send('a'.repeat(3000000));
const [page] = performance.getEntriesByType('navigation');
document.body.textContent =
    [page.nextHopProtocol, page.firstInterimResponseStart > 0, getComputedStyle(document.body).order, upload.responseText].join(' ');
</script>"""


def test_chromium(app, certificate, tmp_path):
    daemon = app(
        f"if ($_SERVER['REQUEST_METHOD'] === 'POST') {{ {REPORT} }} else {{ {HINT} readfile(__DIR__ . '/page'); }}",
        files={"page": PAGE, "a.css": "body { order: 7 }"},
        env=certificate.env,
    )
    key = subprocess.check_output(["openssl", "pkey", "-in", certificate.key, "-pubout", "-outform", "DER"])
    shown = run(
        *"chromium --headless --disable-gpu --disable-quic --no-first-run --no-proxy-server --dump-dom".split(),
        *"--disable-background-networking --disable-component-update --disable-sync".split(),
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE localhost",
        *(["--no-sandbox"] if os.geteuid() == 0 else []),
        f"--user-data-dir={tmp_path}",
        "--ignore-certificate-errors-spki-list=" + base64.b64encode(hashlib.sha256(key).digest()).decode(),
        f"https://localhost:{daemon.address[1]}/",
    )
    assert f"<body>h2 true 7 HTTP/2.0 {hashlib.md5(b'a' * 3_000_000).hexdigest()}" in shown
