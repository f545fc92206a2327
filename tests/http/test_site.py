"""The site's policy: redirects, denied scripts, caching, proxies, limits, error pages and logs."""

import os
import re
import subprocess
import tempfile
from pathlib import Path

import pytest

from harness.client import encode_request
from harness.program import TROUPE, environment

pytestmark = pytest.mark.http_versions

SERVER = "<?php echo json_encode($_SERVER);"


def test_a_directory_gets_its_slash(serve):
    daemon = serve({"a b/index.html": "page", "\\host/index.html": "", "bare/a.txt": ""})
    for path, location in {"/a%20b?x=1": "/a%20b/?x=1", "//a%20b": "/a%20b/", "/\\host": "/%5Chost/"}.items():
        response = daemon.get(path)
        assert (response.status, response.headers["Location"]) == (301, location)
    assert daemon.post("/a%20b", "x").status == 308
    assert daemon.get("/a%20b/").text == "page"
    assert daemon.get("/bare").status == 404


def test_without_a_document_root_the_entry_gets_everything(serve, tmp_path):
    (tmp_path / "app.php").write_text(SERVER)
    (tmp_path / "a.css").write_text("css")
    daemon = serve(env={"DOCUMENT_ROOT": "false", "ENTRY_FILE": tmp_path / "app.php"})
    for path in ("/", "/a.css", "/.env", "/.well-known/x.php"):
        assert daemon.get(path).json()["SCRIPT_NAME"] == "/app.php"
    assert daemon.internal("/config").json()["entry_only"] is True


def test_php_source_is_never_sent(serve):
    names = ["a.phtml", "a.PHAR", "a.Php5", "a.inc", "a.php~", "a.php.bak", "a.php.old.BAK", "a.php."]
    daemon = serve(dict.fromkeys([*names, "a.php.js"], "text"))
    assert [name for name in names if daemon.get("/" + name).status != 404] == []
    assert daemon.get("/a.php.js").text == "text"


def test_a_link_may_lead_to_an_allowed_place(serve):
    with tempfile.TemporaryDirectory(dir="/var/tmp") as top:
        daemon = None
        for name in ("media", "media-old"):
            folder = Path(top, name)
            folder.mkdir()
            (folder / "a.txt").write_text(name)
            daemon = daemon or serve(settings={"http.symlink_allow_paths": [str(folder)]})
            (daemon.root / name).symlink_to(folder)
        assert daemon.get("/media/a.txt").text == "media"
        assert daemon.get("/media-old/a.txt").status == 404


def test_denied_scripts_do_not_run(serve):
    denied = ["up/a.php", "up/x/A.PHP", "up/index.php", "lib/t.php", "lib/x/y/t.php", "x1.php", "vendor/a/b.php"]
    allowed = ["upper.php", "lib/at.php", "x12.php", "a/x1.php"]
    daemon = serve(
        dict.fromkeys([*denied, *allowed, "up/a.txt"], "ran"),
        env={"PHP_DENY_PATHS": "/up/**, lib/**/t.php,/x?.php,/vendor", "PHP_DENY_FALLBACK": "403"},
    )
    (daemon.root / "alias.php").symlink_to("up/a.php")
    denied += ["up/", "up/a.php/x.css", "/%75p//a.php", "up/missing.php", "alias.php"]
    assert [path for path in denied if daemon.get("/" + path).status != 403] == []
    assert [path for path in [*allowed, "up/a.txt"] if daemon.get("/" + path).text != "ran"] == []
    assert daemon.metrics()["oxphp_php_deny_total"] == len(denied)


def test_a_script_may_answer_for_a_denied_one(serve):
    daemon = serve(
        {"up/a.php": "ran", "no.php": SERVER},
        settings={"http.deny_scripts": ["up/"], "http.deny_fallback": "/no.php"},
    )
    seen = daemon.get("/up/a.php").json()
    assert (seen["OXPHP_DENIED_PATH"], seen["OXPHP_DENIED_PATTERN"]) == ("/up/a.php", "/up/**")
    assert "OXPHP_DENIED_PATH" not in daemon.get("/no.php").json()
    assert daemon.internal("/config").json()["php_deny_paths"] == ["/up/**"]


ROUTING = {
    "no entry": {},
    "front controller": {"php.entry": "index.php"},
    "worker": {"php.entry": "index.php", "php.worker_mode": True},
    "single page": {"php.entry": "app.html"},
}
ENTRY = "<?php $answer = fn () => print('open'); oxphp_is_worker() ? oxphp_worker($answer) : $answer();"


@pytest.mark.parametrize("routing", ROUTING)
def test_nothing_under_a_denied_path_is_served(serve, routing):
    secrets = ["private/dump.sql", "private/a.php", "private/index.html", "old/a.log", "real/key.pem", "one.txt"]
    daemon = serve(
        {"index.php": ENTRY, "app.html": "open", "privateer.txt": "open", **dict.fromkeys(secrets, "secret")},
        settings={
            **ROUTING[routing],
            "http.deny_paths": ["/private", "/**/*.log", "/linked/*.pem", "/one.txt"],
            "http.deny_fallback": 403,
        },
    )
    for link, target in {"alias": "private", "copy.txt": "private/dump.sql", "linked": "real"}.items():
        (daemon.root / link).symlink_to(target)

    denied = ["/" + name for name in secrets]
    denied += ["/private", "/private/", "/private/route", "/private/missing.sql", "/PRIVATE/dump.sql"]
    denied += ["//private//dump.sql", "/%70rivate%2Fdump.sql", "/x/../private/dump.sql", "/./private/dump.sql"]
    denied += ["/private/a.php/tail.css", "/alias/dump.sql", "/copy.txt", "/linked/key.pem"]
    if routing == "no entry":
        denied += ["/alias/", "/alias/a.php", "/alias/a.php/tail"]
    if routing != "single page":
        denied += ["/index.php/private/route", "/index.phpprivate"]
    assert [path for path in denied if daemon.get(path).status != 403] == []
    assert daemon.metrics()["oxphp_php_deny_total"] == len(denied)
    assert [daemon.get(path).text for path in ("/", "/privateer.txt", "/a/private")] == ["open"] * 3


def test_a_denied_path_is_denied_with_no_other_setting(serve):
    daemon = serve({"private/dump.sql": "secret"}, settings={"http.deny_paths": ["/private"]})
    assert daemon.get("/private/dump.sql").status == 404


def test_a_denied_path_does_not_reach_an_entry_that_gets_everything(serve, tmp_path):
    (tmp_path / "app.php").write_text("open")
    daemon = serve(env={"DOCUMENT_ROOT": "false", "ENTRY_FILE": tmp_path / "app.php", "DENY_PATHS": "/admin,/**/*.php"})
    paths = ["/admin/users", "/x/../admin", "/../admin", "/app.php/admin", "/other"]
    assert [daemon.get(path).status for path in paths] == [404, 404, 404, 404, 200]


@pytest.mark.parametrize("key", ["http.deny_paths", "http.deny_scripts"])
def test_a_second_link_to_a_denied_place_outside_the_root_is_denied(serve, key):
    with tempfile.TemporaryDirectory(dir="/var/tmp") as outside:
        Path(outside, "a.php").write_text("ran")
        daemon = serve(settings={"http.symlink_allow_paths": [outside], key: ["/uploads"]})
        (daemon.root / "uploads").symlink_to(outside)
        (daemon.root / "alias").symlink_to("uploads")
        assert [daemon.get(path).status for path in ("/uploads/a.php", "/alias/a.php")] == [404, 404]


def test_worker_mode_refuses_a_script_as_the_answer_for_denied_paths(tmp_path):
    (tmp_path / "a.php").touch()
    variables = {"DOCUMENT_ROOT": ".", "ENTRY_FILE": "a.php", "WORKER_MODE_ENABLED": "true"}
    variables = environment(variables | {"DENY_PATHS": "/admin", "PHP_DENY_FALLBACK": "/a.php"})
    result = subprocess.run([TROUPE, "check"], cwd=tmp_path, env=variables, capture_output=True, text=True)
    assert result.returncode == 1 and "PHP_DENY_FALLBACK: expected a status" in result.stderr


def test_conditional_requests(serve):
    daemon = serve()
    path = daemon.write("a.txt", "one")
    os.utime(path, (784111777, 784111777))
    headers = daemon.get("/a.txt").headers
    tag, date, before = headers["ETag"], "Sun, 06 Nov 1994 08:49:37 GMT", "Sun, 06 Nov 1994 08:49:36 GMT"
    assert (headers["Last-Modified"], headers["Cache-Control"], headers["X-Frame-Options"]) == (date, None, None)
    for sent, status in [
        ({"If-None-Match": f'W/{tag}, "x"'}, 304),
        ({"If-None-Match": '"x"', "If-Modified-Since": date}, 200),
        ({"If-Modified-Since": date}, 304),
        ({"If-Modified-Since": before}, 200),
        ({"If-Modified-Since": "Sun, 99 Xxx 9999 08:49:37 GMT"}, 200),
        ({"If-Match": tag}, 200),
        ({"If-Match": f"W/{tag}"}, 412),
        ({"If-Unmodified-Since": before}, 412),
        ({"Range": "bytes=1-", "If-Range": tag}, 206),
        ({"Range": "bytes=1-", "If-Range": date}, 206),
        ({"Range": "bytes=1-", "If-Range": '"x"'}, 200),
    ]:
        assert daemon.get("/a.txt", sent).status == status, sent
    os.utime(path, (784111777.5, 784111777.5))
    assert daemon.get("/a.txt", {"If-None-Match": tag}).status == 200


def test_ranges(serve):
    daemon = serve({"a.txt": "0123456789", "empty": ""}, env={"STATIC_MAX_AGE": "30d"})
    parts = {"2-4": (2, 4), "7-": (7, 9), "-2": (8, 9), "-20": (0, 9), "9-" + "9" * 30: (9, 9)}
    for asked, (first, last) in parts.items():
        response = daemon.get("/a.txt", {"Range": "bytes=" + asked})
        assert (response.status, response.text) == (206, "0123456789"[first : last + 1])
        assert response.headers["Content-Range"] == f"bytes {first}-{last}/10"
        assert response.headers["Cache-Control"] == "public, max-age=2592000"
    for asked in ("10-", "-0"):
        response = daemon.get("/a.txt", {"Range": "bytes=" + asked})
        assert (response.status, response.headers["Content-Range"]) == (416, "bytes */10")
    for asked in ("0-1,3-4", "4-2", "-", "x-", "", "--1"):
        assert daemon.get("/a.txt", {"Range": "bytes=" + asked}).status == 200, asked
    assert daemon.get("/empty", {"Range": "bytes=-1"}).status == 200


def origin(daemon, headers):
    seen = daemon.get("/", headers).json()
    return "{REMOTE_ADDR} {REMOTE_PORT} {REQUEST_SCHEME}://{SERVER_NAME}:{SERVER_PORT}".format(**seen)


FORGED = {"Forwarded": "for=192.0.2.9;proto=https;host=forged", "X-Forwarded-Host": "forged", "X-Forwarded-Port": "9"}


def test_a_client_cannot_choose_its_origin_through_a_proxy(serve):
    daemon = serve({"index.php": SERVER}, env={"TRUSTED_PROXIES": "127.0.0.1"})
    from_proxy = {"X-Forwarded-For": "192.0.2.9, 192.0.2.1", "X-Forwarded-Proto": "http"}
    assert origin(daemon, FORGED | from_proxy) == "192.0.2.1 0 http://localhost:80"
    assert origin(daemon, FORGED | from_proxy | {"X-Forwarded-Proto": "https"}) == "192.0.2.1 0 https://localhost:443"


def test_only_the_named_headers_are_believed(serve):
    daemon = serve({"index.php": SERVER}, env={"TRUSTED_PROXIES": "127.0.0.1", "FORWARDED_HEADERS": "Forwarded"})
    forged = {"X-Forwarded-For": "192.0.2.9", "X-Forwarded-Proto": "https"}
    assert origin(daemon, forged | {"Forwarded": "for=192.0.2.1"}) == "192.0.2.1 0 http://localhost:80"
    assert re.fullmatch(r"127\.0\.0\.1 \d+ http://localhost:80", origin(daemon, forged))


def test_a_lookalike_of_a_proxys_header_does_not_reach_a_framework(app, mode):
    daemon = app("echo json_encode([$_SERVER, getallheaders()]);")
    sent = {"X_Forwarded_For": "forged", "X-Forwarded-For": "192.0.2.1", "X.Forwarded.Proto": "forged", "Proxy": "p"}
    response = daemon.get("/", sent)
    server, _ = response.json()
    assert (server["HTTP_X_FORWARDED_FOR"], server.get("HTTP_PROXY")) == ("192.0.2.1", None)
    assert "forged" not in response.text


def test_a_trusted_proxy_names_the_client(serve):
    headers = "Forwarded,X-Forwarded-For,X-Forwarded-Proto,X-Forwarded-Host,X-Forwarded-Port"
    daemon = serve({"index.php": SERVER}, env={"TRUSTED_PROXIES": "private", "FORWARDED_HEADERS": headers})
    for headers, expected in [
        ({"X-Forwarded-For": "192.0.2.1, 172.32.0.1, 172.31.0.1"}, "172.32.0.1 0 http://localhost:80"),
        ([("X-Forwarded-For", "192.0.2.1"), ("X-Forwarded-For", "192.0.2.2:7")], "192.0.2.2 7 http://localhost:80"),
        ({"X-Forwarded-For": "192.0.2.1, junk, 10.0.0.1"}, "10.0.0.1 0 http://localhost:80"),
        ({"X-Forwarded-For": "2001:DB8::1", "X-Forwarded-Proto": "https"}, "2001:db8::1 0 https://localhost:443"),
        ({"X-Forwarded-For": "::1", "X-Forwarded-Host": "x, A.test", "X-Forwarded-Port": "81"}, "::1 0 http://a.test:81"),
        (
            {"Forwarded": 'For="[2001:db8::1]:9";proto=https;host="a.test:8", for=10.0.0.1', "X-Forwarded-For": "::2"},
            "2001:db8::1 9 https://a.test:8",
        ),
        ({"Forwarded": 'host=forged;proto=https;for=", for=192.0.2.1'}, "192.0.2.1 0 http://localhost:80"),
    ]:
        assert origin(daemon, headers) == expected


@pytest.mark.parametrize("trusted", ["", "10.0.0.0/8,::1"])
def test_other_peers_are_not_believed(serve, trusted):
    daemon = serve({"index.php": SERVER}, env={"TRUSTED_PROXIES": trusted})
    seen = origin(daemon, {"Forwarded": "for=192.0.2.1;proto=https", "X-Forwarded-Host": "a.test"})
    assert re.fullmatch(r"127\.0\.0\.1 \d+ http://localhost:80", seen)


def test_the_rate_limit_is_for_each_client(serve):
    daemon = serve({"a.txt": ""}, env={"RATE_LIMIT": "2", "TRUSTED_PROXIES": "127.0.0.1"})
    clients = ["192.0.2.1"] * 3 + ["192.0.2.2", "2001:db8::1", "2001:db8::2", "2001:db8::3"]
    responses = [daemon.get("/a.txt", {"X-Forwarded-For": client}) for client in clients]
    assert [response.status for response in responses] == [200, 200, 429, 200, 200, 200, 429]
    assert 1 <= int(responses[2].headers["Retry-After"]) <= 60
    assert daemon.metrics()["oxphp_rate_limited_total"] == 2


@pytest.mark.parametrize(
    "framing",
    [{"Content-Length": 50 << 20}, {"Content-Length": 50 << 20, "Expect": "100-continue"}, {"Transfer-Encoding": "chunked"}],
    ids=["length", "expect", "chunked"],
)
@pytest.mark.http_versions("1.1")
def test_a_client_over_its_rate_is_answered_before_its_body(serve, framing):
    daemon = serve({"index.php": "ok"}, env={"RATE_LIMIT": "1"})
    assert daemon.post("/", b"a" * (1 << 20)).status == 200
    response = daemon.connect().send(encode_request("POST", "/", framing)).response()
    assert (response.status, response.headers["Connection"]) == (429, "close")

    # A client that does not look up while it sends gets the answer too. With no body, it may stay.
    assert daemon.post("/", b"a" * (8 << 20)).status == 429
    client = daemon.connect()
    assert [client.request("GET", "/").status for _ in range(2)] == [429, 429]
    assert daemon.metrics()["oxphp_rate_limited_total"] == 4


def test_a_new_window_lets_a_client_back(serve):
    daemon = serve({"a.txt": ""}, env={"RATE_LIMIT": "1", "RATE_WINDOW_SECONDS": "1"})
    for status in (429, 200):
        daemon.wait_until(lambda: daemon.get("/a.txt").status == status, f"status {status}")


def test_error_pages_stand_in_where_a_script_wrote_none(serve, tmp_path):
    for status in (400, 404, 500):
        (tmp_path / f"{status}.html").write_text(f"page {status}")
    daemon = serve(
        {"own.php": "<?php http_response_code(404); echo 'own';", "bare.php": "<?php http_response_code(500);"},
        env={"ERROR_PAGES_DIR": tmp_path},
    )
    missing = daemon.get("/missing")
    assert (missing.status, missing.text) == (404, "page 404")
    assert missing.headers.get_all("Content-Type") == ["text/html; charset=utf-8"]
    assert [daemon.get(path).text for path in ("/own.php", "/bare.php")] == ["own", "page 500"]
    assert daemon.connect(http_version="1.1").send("GET / HTTP/1.1\r\n\r\n").response().text == "page 400"


def test_frame_options_give_way_to_a_script(serve):
    files = {"a.php": "<?php flush();", "own.php": "<?php header('x-frame-options: SAMEORIGIN');"}
    daemon = serve(files, env={"FRAME_OPTIONS": "DENY"})
    for path, expected in {"/a.php": (["DENY"], "frame-ancestors 'none'"), "/own.php": (["SAMEORIGIN"], None)}.items():
        headers = daemon.get(path).headers
        assert (headers.get_all("X-Frame-Options"), headers["Content-Security-Policy"]) == expected


@pytest.mark.parametrize("level", ["all", "error"])
def test_the_access_log(serve, level):
    daemon = serve({"a.txt": "four"}, env={"ACCESS_LOG": level})
    client = daemon.connect()
    client.request("GET", "/a.txt")
    client.request("GET", "/b?c", {"X-Request-ID": "mine", "User-Agent": 'a" status=200'})
    daemon.wait_for_log(
        r'access client=127.0.0.1 method="GET" uri="/b\?c" status=404 bytes=14 duration_us=\d+ id=mine '
        r'host="localhost" referer="" agent="a\\x22 status=200"\n'
    )
    assert ('uri="/a.txt" status=200 bytes=4 ' in daemon.log()) == (level == "all")


@pytest.mark.parametrize("allowed, status", [("10.0.0.0/8", 403), ("10.0.0.0/8, 127.0.0.1", 200)])
def test_the_internal_server_may_admit_only_some_peers(serve, allowed, status):
    daemon = serve(env={"INTERNAL_ALLOW_IPS": allowed})
    assert [daemon.internal(path).status for path in ("/metrics", "/config")] == [status] * 2
    assert [daemon.internal(path).status for path in ("/health", "/readyz")] == [200] * 2


@pytest.mark.parametrize(
    "variable, value",
    [
        ("TRUSTED_PROXIES", "10.0.0.0/33"),
        ("TRUSTED_PROXIES", "cloudflare"),
        ("FORWARDED_HEADERS", "x-forwarded"),
        ("SYMLINK_ALLOW_PATHS", "/etc"),
        ("SYMLINK_ALLOW_PATHS", "missing"),
        ("PHP_DENY_PATHS", "/{a,b}/**"),
        ("PHP_DENY_FALLBACK", "200"),
        ("PHP_DENY_FALLBACK", "/missing.php"),
        ("STATIC_MAX_AGE", "soon"),
        ("ERROR_PAGES_DIR", "missing"),
        ("DOCUMENT_ROOT", "false"),
    ],
)
def test_a_bad_policy_is_refused_by_name(tmp_path, variable, value):
    variables = environment({"DOCUMENT_ROOT": ".", variable: value})
    result = subprocess.run([TROUPE, "check"], cwd=tmp_path, env=variables, capture_output=True, text=True)
    assert result.returncode != 0
    assert variable in result.stderr and value in result.stderr
