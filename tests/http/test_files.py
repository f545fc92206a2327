"""Routing and static files, end to end. tests/unit/daemon/files/router_test.cpp has the many cases."""

import os
import time

import pytest

pytestmark = pytest.mark.http_versions

WHERE = "<?php echo $_SERVER['SCRIPT_NAME'], '|', $_SERVER['PATH_INFO'] ?? '';"


def test_static_files_have_their_types(serve):
    types = {
        "a.css": "text/css; charset=utf-8",
        "a b.PNG": "image/png",
        "a.unknown": "application/octet-stream",
    }
    daemon = serve({name: name for name in types})
    for name, content_type in types.items():
        response = daemon.get("/" + name.replace(" ", "%20") + "?v=1")
        assert (response.text, response.headers["Content-Type"]) == (name, content_type)


def test_a_static_file_takes_only_get_and_head(serve):
    response = serve({"a.txt": ""}).post("/a.txt", "x")
    assert (response.status, response.headers["Allow"]) == (405, "GET, HEAD")


def test_new_edited_and_deleted_files_show_at_once(serve):
    daemon = serve()
    assert [daemon.get(path).status for path in ("/a.txt", "/a.php")] == [404, 404]
    daemon.write("a.php", "<?php echo 'new';")
    assert daemon.get("/a.php").text == "new"
    for text in ("one", "two", ""):
        path = daemon.write("a.txt", text)
        assert daemon.get("/a.txt").text == text
    path.unlink()
    assert daemon.get("/a.txt").status == 404


def test_a_file_that_has_been_left_alone_shows_an_edit_that_keeps_its_size_and_date(serve):
    daemon = serve({"a.txt": "one"})
    path = daemon.root / "a.txt"
    before = path.stat()
    daemon.wait_until(lambda: time.time() > before.st_ctime + 1.1, "the file to be old enough to remember")
    client = daemon.connect()
    assert [client.request("GET", "/a.txt").text for _ in range(2)] == ["one"] * 2
    assert client.request("GET", "/a.txt", {"Range": "bytes=1-"}).text == "ne"
    path.write_text("two")
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert client.request("GET", "/a.txt").text == "two"


def test_a_large_file_costs_no_memory(serve, frees_at_once):
    daemon = serve()
    size = 128 << 20
    os.truncate(daemon.write("large.bin", ""), size)
    before = daemon.memory("VmHWM")
    assert len(daemon.get("/large.bin").body) == size
    assert daemon.memory("VmHWM") - before < 16 << 20


def test_a_file_that_shrinks_while_it_is_sent_cuts_the_response(serve):
    daemon = serve()
    path = daemon.write("large.bin", "")
    os.truncate(path, 128 << 20)
    client = daemon.begin("/large.bin")
    assert not client.at_end()
    os.truncate(path, 0)
    with pytest.raises(EOFError):
        client.response()


def test_without_an_entry_file_the_path_picks_the_script(serve):
    daemon = serve({"a.php": WHERE, "B.PHP": WHERE, "blog/index.php": WHERE})
    assert daemon.get("/a.php/x%20y/z?q").text == "/a.php|/x y/z"
    assert daemon.get("/B.PHP").text == "/B.PHP|"
    assert daemon.get("/blog/").text == "/blog/index.php|"
    assert daemon.get("/missing.php").status == 404


def test_an_entry_script_gets_all_but_the_static_files(app, mode):
    daemon = app("echo 'entry';", files={"a.css": "css", "other.php": "<?php echo 'other';"})
    assert daemon.get("/a.css").text == "css"
    for path in ("/", "/users/7", "/missing.css", "/other.php"):
        assert daemon.get(path).text == "entry"


def test_a_single_page_application_gets_its_page(serve):
    daemon = serve({"app.html": "page", "api.php": WHERE}, settings={"php.entry": "app.html"})
    assert daemon.get("/users/7").text == "page"
    assert daemon.get("/api.php").text == "/api.php|"
    assert daemon.get("/missing.js").status == 404


def test_no_path_escapes_the_root(serve):
    daemon = serve({"index.php": "home", ".env": "secret", "a.php": "<?php // secret"})
    for name in ("secret.txt", "secret.php"):
        (daemon.home / name).write_text("secret")
        (daemon.root / name).symlink_to(daemon.home / name)
    (daemon.root / "up").symlink_to("..")
    (daemon.root / "source.txt").symlink_to("a.php")
    for path in (
        "/../secret.txt",
        "/%2e%2e%2fsecret.php",
        "/secret.txt",
        "/secret.php",
        "/up/secret.txt",
        "/source.txt",
        "/.env",
    ):
        assert daemon.get(path).status == 404, path
    assert daemon.get("/a.php%00.txt").status == 400


def test_a_named_pipe_does_not_hang_the_server(serve):
    daemon = serve()
    os.mkfifo(daemon.root / "pipe.txt")
    assert daemon.get("/pipe.txt").status == 404
