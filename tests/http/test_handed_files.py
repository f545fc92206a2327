"""Files that a script names with X-Accel-Redirect or X-Sendfile, and precompressed files."""

import gzip
import os
from urllib.parse import urlencode

import pytest

DIGITS = "0123456789"
HANDS_OVER = """
foreach ($_GET['h'] as $line) {
    header($line);
}
http_response_code((int) ($_GET['status'] ?? 200));
echo 'from the script';
if (isset($_GET['stream'])) {
    oxphp_stream_flush();
    echo 'and more';
}
"""


def asking(*lines, **more):
    return "/?" + urlencode({"h[]": lines, **more}, doseq=True)


@pytest.fixture
def folder(tmp_path):
    for name, text in {"files/a.txt": DIGITS, "files/a b%.pdf": "pdf", "files-2/b.txt": "other", "secret.txt": "secret"}.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    return tmp_path / "files"


@pytest.fixture
def hander(app, folder):
    """Starts a daemon whose script sets the headers that `asking` lists."""
    settings = {"http.accel_redirect": {"/in/": str(folder), "/in/2": f"{folder}-2"}, "http.sendfile_paths": [str(folder)]}
    return lambda **options: app(HANDS_OVER, settings=settings, **options)


@pytest.fixture(params=["X-Accel-Redirect", "X-Sendfile"])
def naming(request, folder):
    """The start of a header that names a file in the folder."""
    return f"{request.param}: {'/in' if request.param == 'X-Accel-Redirect' else folder}"


def test_the_file_takes_the_place_of_the_scripts_output(hander, naming, mode):
    daemon = hander()
    kept = {"Content-Disposition": "attachment", "Set-Cookie": "a=1", "Cache-Control": "private"}
    lines = [f"{naming}/a.txt", "Content-Length: 3", "Content-Encoding: gzip", *(f"{name}: {value}" for name, value in kept.items())]
    client = daemon.connect()
    for path in (asking(*lines), asking(*lines, stream=1), asking(*lines)):
        response = client.request("GET", path)
        assert (response.text, response.headers.get_all("Content-Type")) == (DIGITS, ["text/plain; charset=utf-8"])
        assert {name: response.headers[name] for name in kept} == kept
        assert [response.headers[name] for name in ("X-Accel-Redirect", "X-Sendfile", "Content-Encoding")] == [None] * 3
    assert client.request("HEAD", asking(*lines)).headers["Content-Length"] == "10"
    assert client.request("POST", asking(*lines), {"If-None-Match": "*"}, "").text == DIGITS
    assert daemon.get(asking(lines[0], "Content-Type: image/png")).headers.get_all("Content-Type") == ["image/png"]


def test_a_handed_file_has_ranges_and_validators(hander, naming):
    daemon = hander()
    path = asking(f"{naming}/a.txt", 'ETag: "script"')
    whole = daemon.get(path).headers
    (tag,) = whole.get_all("ETag")
    part = daemon.get(path, {"Range": "bytes=2-4", "If-Range": tag})
    assert (part.status, part.text, part.headers["Content-Range"]) == (206, "234", "bytes 2-4/10")
    sent = [
        {"If-None-Match": tag},
        {"If-Modified-Since": whole["Last-Modified"]},
        {"If-Match": '"script"'},
        {"Range": "bytes=10-"},
        {"Range": "bytes=2-4", "If-Range": '"old"'},
    ]
    assert [daemon.get(path, each).status for each in sent] == [304, 304, 412, 416, 200]


def test_a_scripts_error_status_stays_and_gets_the_whole_file(hander, naming):
    response = hander().get(asking(f"{naming}/a.txt", status=404), {"Range": "bytes=2-4", "If-None-Match": "*"})
    assert (response.status, response.text) == (404, DIGITS)


def test_only_the_configured_folders_are_reached(hander, naming, folder):
    (folder / "out.txt").symlink_to("../secret.txt")
    (folder / "up").symlink_to("..")
    (folder / "link.txt").symlink_to("a.txt")
    os.mkfifo(folder / "pipe")
    daemon = hander()
    expected = {"/../secret.txt": 403, "-2/b.txt": 403, "/link.txt": 200}
    expected |= dict.fromkeys(["/out.txt", "/up/secret.txt", "/gone", "", "/", "/a.txt/more", "/pipe"], 404)
    assert {rest: daemon.get(asking(naming + rest)).status for rest in expected} == expected
    daemon.wait_for_log(r'secret.txt" is outside http\.(accel_redirect|sendfile_paths)')
    missing = daemon.get(asking(f"{naming}/gone", "Content-Disposition: attachment", "Cache-Control: max-age=99"))
    assert (missing.text, missing.headers["Content-Disposition"], missing.headers["Cache-Control"]) == ("404 Not Found\n", None, None)


def test_one_header_is_a_url_and_the_other_a_filename(hander, folder):
    daemon = hander()
    expected = {
        "X-Accel-Redirect: /in/a%20b%25.pdf?v=1": "pdf",
        "x-accel-redirect: /in/2/b.txt": "other",
        "X-Accel-Redirect: /in/%2e%2e/secret.txt": "403 Forbidden\n",
        "X-Accel-Redirect: /in/a.txt%00": "403 Forbidden\n",
        f"X-Accel-Redirect: {folder}/a.txt": "403 Forbidden\n",
        f"X-Sendfile: {folder}/a b%.pdf": "pdf",
        f"X-Sendfile: {folder}-2/../files/a.txt": DIGITS,
        "X-Sendfile: a.txt": "403 Forbidden\n",
    }
    assert {line: daemon.get(asking(line)).text for line in expected} == expected


def test_phps_default_type_never_makes_a_page_of_an_upload(hander):
    response = hander(ini={"default_charset": ""}).get(asking("X-Accel-Redirect: /in/a.txt"))
    assert response.headers.get_all("Content-Type") == ["text/plain; charset=utf-8"]


def test_a_large_file_arrives_whole(hander, folder):
    content = os.urandom(5_000_000)
    (folder / "large").write_bytes(content)
    assert hander().get(asking("X-Accel-Redirect: /in/large")).body == content


def test_with_no_folders_the_headers_are_left_for_a_proxy_in_front(app):
    response = app(HANDS_OVER).get(asking("X-Accel-Redirect: /in/a.txt"))
    assert (response.text, response.headers["X-Accel-Redirect"]) == ("from the script", "/in/a.txt")


# Precompressed files. Troupe never opens one up, so most of these only say which they are.

COPIES = {"a.js": "plain", "a.js.br": "br", "a.js.zst": "zstd", "a.js.gz": "gzip"}


def test_the_client_gets_the_copy_that_it_likes_best(serve):
    daemon = serve(COPIES | {"b.js": "plain", "b.js.gz": "gzip"})
    for accepted, coding in {"gzip, zstd, br": "br", "gzip, zstd": "zstd", "br;q=0.5, gzip": "gzip", "br;q=0, *": "zstd"}.items():
        response = daemon.get("/a.js", {"Accept-Encoding": accepted})
        assert (response.text, response.headers["Content-Encoding"], response.headers["Vary"]) == (coding, coding, "Accept-Encoding")
        assert response.headers["Content-Type"] == daemon.get("/a.js").headers["Content-Type"]
    assert daemon.get("/b.js", {"Accept-Encoding": "br, gzip"}).text == "gzip"
    for headers in ({}, {"Accept-Encoding": "deflate"}, {"Accept-Encoding": "br", "Range": "bytes=0-"}):
        response = daemon.get("/a.js", headers)
        assert (response.text, response.headers["Content-Encoding"]) == ("plain", None)


def test_a_copy_is_not_compressed_again(serve):
    text = os.urandom(50_000).hex()
    packed = gzip.compress(text.encode())
    response = serve({"a.css": text, "a.css.gz": packed}).get("/a.css", {"Accept-Encoding": "br, gzip"})
    assert (response.body == packed, response.headers.get_all("Content-Encoding")) == (True, ["gzip"])


def test_each_copy_has_a_tag_of_its_own(serve):
    daemon = serve(COPIES)
    tags = {coding: daemon.get("/a.js", {"Accept-Encoding": coding}).headers["ETag"] for coding in ("br", "zstd", "gzip", "identity")}
    assert len(set(tags.values())) == 4
    cached = daemon.get("/a.js", {"Accept-Encoding": "br", "If-None-Match": tags["br"]})
    assert (cached.status, cached.headers["ETag"], cached.headers["Vary"]) == (304, tags["br"], "Accept-Encoding")
    assert daemon.get("/a.js", {"If-None-Match": tags["br"]}).text == "plain"


def test_a_copy_that_is_stale_a_link_or_alone_is_not_used(serve, folder):
    daemon = serve(COPIES | {"alone.js.gz": "gzip", "a.php": "ran", "a.php.gz": "source"})
    os.utime(daemon.root / "a.js.br", (1, 1))
    (daemon.root / "a.js.zst").unlink()
    (daemon.root / "a.js.zst").symlink_to(folder / "a.txt")
    answers = [daemon.get(path, {"Accept-Encoding": "br, zstd, gzip"}).text for path in ("/a.js", "/alone.js", "/a.php")]
    assert answers == ["gzip", "404 Not Found\n", "ran"]


def test_copies_can_be_turned_off(serve):
    assert serve(COPIES, settings={"http.precompressed": False}).get("/a.js", {"Accept-Encoding": "br"}).text == "plain"
