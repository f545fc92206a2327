"""Ordered rules, and `troupe check --route`. test_proxy.py has the rules that pass a request on."""

import base64
import os
import subprocess

import pytest

from harness.program import PATIENCE, TROUPE, environment, php_prefix

SHOW = "<?php echo json_encode([$_SERVER['SCRIPT_NAME'], $_SERVER['REQUEST_URI'], (object) $_GET]);"
USER = "<?php echo $_SERVER['REMOTE_USER'] ?? 'nobody';"
# Of "sesame", from `htpasswd -B` at the least cost.
BCRYPT = "$2y$04$O7GIlUNkdYhcBDneDvzeDuuZ8jwrT/HrjvyCeQHpK1SQRpQv6XCR2"

EXAMPLE = r"""rules:
  - {path: /old/**, redirect: /new, status: 301}
  - {regex: '^/item/(\d+)$', rewrite: /item.php?id=$1}
  - {path: /private/**, deny: 403}
  - {path: /vite/**, proxy: http://127.0.0.1:5173}
"""


def signed(user, password):
    return {"Authorization": "Basic " + base64.b64encode(f"{user}:{password}".encode()).decode()}


def statuses(daemon, paths, headers=None):
    return {path: daemon.get(path, headers).status for path in paths}


@pytest.fixture
def users(tmp_path):
    (tmp_path / "users").write_text(f"ann:{BCRYPT}\n")
    return str(tmp_path / "users")


@pytest.fixture
def troupe(tmp_path):
    """Runs a command to its end, with this text as its settings."""
    (tmp_path / "public").mkdir()

    def run(text, *arguments):
        (tmp_path / "troupe.yaml").write_text(text)
        return subprocess.run(
            [TROUPE, *arguments, "--config", "troupe.yaml"],
            cwd=tmp_path,
            env=environment({"LISTEN_ADDR": "127.0.0.1:0", "DOCUMENT_ROOT": "public"}),
            capture_output=True,
            text=True,
            timeout=PATIENCE,
        )

    return run


# Matching, and what a rule does


def test_the_example_works_as_written(serve):
    daemon = serve({"item.php": SHOW, "private/a.txt": "secret"}, started=False)
    daemon.config.write_text("http: {document_root: public}\nphp: {workers: 1}\n" + EXAMPLE)
    daemon.start()
    for path in ("/old", "/old/", "/old/a/b"):
        moved = daemon.get(path)
        assert (moved.status, moved.headers["Location"]) == (301, "/new")
    assert daemon.get("/item/42?a=b").json() == ["/item.php", "/item/42?a=b", {"id": "42", "a": "b"}]
    assert statuses(daemon, ["/private/a.txt", "/item/x", "/older"]) == {"/private/a.txt": 403, "/item/x": 404, "/older": 404}
    assert daemon.metrics()['oxphp_responses_by_status_total{status="3xx"}'] == 3


def test_the_first_rule_that_answers_ends_the_list_and_a_rewrite_does_not(serve):
    rules = [
        {"path": "/a", "rewrite": "/b"},
        {"path": "/b", "respond": "first\n", "status": 201},
        {"path": "/b", "respond": "second", "headers": {"X-Late": "1"}},
        {"path": "/c", "rewrite": "/a"},
    ]
    daemon = serve({"a": "the file"}, settings={"rules": rules})
    response = daemon.get("/a")
    assert (response.status, response.text, response.headers["X-Late"]) == (201, "first\n", None)
    assert daemon.get("/c").text == "the file"


def test_every_condition_of_a_rule_must_hold(serve):
    rules = [
        {"path": "/one/*/?", "respond": "glob"},
        {"path": "/any/**/end", "respond": "deep"},
        {"path": "/m", "method": ["get", "PUT"], "respond": "method"},
        {"path": "/h", "host": ["a.test", "*.b.test"], "respond": "host"},
        {"path": "/x", "header": {"X-A": "yes*", "X-B": ""}, "respond": "header"},
        {"path": "/e/*", "exists": False, "respond": "missing"},
        {"respond": "none", "status": 404},
    ]
    daemon = serve({"e/here": ""}, settings={"rules": rules})
    paths = {"/one/a/b": "glob", "/one/a/b/c": "none", "/one/a/bc": "none", "/ONE/a/b": "none", "/any/end": "deep"}
    paths |= {"/any/a/b/end": "deep", "/e/gone": "missing", "/e/here": "none"}
    assert {path: daemon.get(path).text for path in paths} == paths
    methods = {"GET": 200, "HEAD": 200, "PUT": 200, "POST": 404}
    assert {name: daemon.request(name, "/m").status for name in methods} == methods
    hosts = {"A.test:81": "host", "a.test.": "host", "x.b.test": "host", "b.test": "none", "xa.test": "none"}
    assert {name: daemon.get("/h", {"Host": name}).text for name in hosts} == hosts
    sent = [{"x-a": "YES sir"}, {"X-A": "no"}, {}, {"X-A": "yes", "X-B": "1"}]
    assert [daemon.get("/x", each).text for each in sent] == ["header", "none", "none", "none"]


def test_headers_are_set_and_removed_but_an_error_page_keeps_its_own(serve):
    asset = {"Cache-Control": "max-age=31536000", "Content-Encoding": "gzip", "Content-Type": "text/x-asset"}
    rules = [
        {"headers": {"X-All": "1", "X-Script": "", "X-Both": "rule", "Set-Cookie": "b=2"}},
        {"path": "/assets/**", "headers": asset},
        {"path": "/down", "respond": "{}", "status": 503, "headers": {"Content-Type": "application/json", "Cache-Control": "no-store"}},
    ]
    script = "<?php header('X-Script: 1'); header('X-Both: script'); setcookie('a', '1');"
    daemon = serve({"a.php": script, "assets/a": "a"}, settings={"rules": rules})
    headers = daemon.get("/a.php").headers
    assert [headers.get_all(name) for name in ("X-All", "X-Script", "X-Both", "Set-Cookie")] == [["1"], None, ["rule"], ["a=1", "b=2"]]
    assert {name: daemon.get("/assets/a").headers[name] for name in asset} == asset
    headers = daemon.get("/assets/gone").headers
    assert [headers[name] for name in ("X-All", *asset)] == ["1", None, None, "text/plain; charset=utf-8"]
    headers = daemon.get("/down").headers
    assert (headers.get_all("Content-Type"), headers["Cache-Control"]) == (["application/json"], "no-store")


def test_captures_stay_text(serve):
    rules = [
        {"path": "/go/**", "redirect": "/$1"},
        {"path": "/find/**", "redirect": "https://$host/s?q=$1#top"},
        {"path": "/bare/*", "redirect": "/$1?"},
        {"path": "/show/**", "rewrite": "/show.php?q=$1"},
        {"regex": "^/file-(.*)-$", "rewrite": "/files/$1/a.txt"},
    ]
    daemon = serve({"show.php": SHOW, "a.txt": "outside", "files/%2e/a.txt": "inside"}, settings={"rules": rules})
    locations = {
        "/go//other.test": "/other.test",
        "/go/%2Fother.test": "/other.test",
        "/go/%5Cother.test": "/%5Cother.test",
        "/go/%09/other.test": "/%09/other.test",
        "/go/a%0D%0AX-A:%201": "/a%0D%0AX-A:%201",
        "/go/a%3Fb%23c%25%FF?d=e": "/a%3Fb%23c%25%FF?d=e",
        "/go/$1$host": "/$1$host",
        "/find/a&b=c+d?e=f": "https://localhost/s?q=a%26b%3Dc%2Bd&e=f#top",
        "/bare/a?b=c": "/a",
    }
    assert {path: daemon.get(path).headers["Location"] for path in locations} == locations
    assert daemon.get("/show/a&admin=1+%23%2541%C3%A9").json()[2] == {"q": "a&admin=1+#%41é"}
    assert daemon.get("/file-%252e-").text == "inside"
    assert daemon.get("/file-..-").status == 400


def test_a_regex_that_would_backtrack_for_ever_answers(serve):
    daemon = serve(settings={"rules": [{"regex": "^/(a+)+(a|aa)*$", "respond": "matched"}]})
    assert daemon.get("/" + "a" * 4000).text == "matched"
    assert daemon.get("/" + "a" * 4000 + "b").status == 404


def test_a_rewrite_does_not_lift_what_the_settings_deny(serve):
    rules = [{"path": "/peek/*", "rewrite": "/admin/$1"}, {"exists": False, "rewrite": "/app.php"}]
    daemon = serve({"app.php": SHOW, "admin/a.txt": ""}, settings={"rules": rules, "http.deny_paths": ["/admin"], "http.deny_fallback": 403})
    expected = {"/admin/users": 403, "/peek/a.txt": 403, "/users": 200}
    assert statuses(daemon, expected) == expected


def test_a_reload_takes_new_rules_and_refuses_bad_ones(serve):
    daemon = serve(settings={"rules": [{"path": "/a", "respond": "one"}]})
    daemon.config.write_text(daemon.config.read_text().replace('"one"', '"two"'))
    assert "reloaded" in daemon.reload()
    daemon.config.write_text(daemon.config.read_text().replace('"path": "/a"', '"regex": "("'))
    assert "reload failed" in daemon.reload()
    assert daemon.get("/a").text == "two"


# Guards


@pytest.fixture(params=["deny", "basic_auth"])
def guard(request, users):
    """What a rule says to keep clients out, and the status that they get."""
    return ({"deny": 403}, 403) if request.param == "deny" else ({"basic_auth": users}, 401)


@pytest.mark.parametrize("entry", [{}, {"php.entry": "index.php"}], ids=["no entry", "entry"])
@pytest.mark.parametrize("match", [{"path": "/private/**"}, {"regex": "^/private(/|$)"}], ids=["path", "regex"])
def test_no_spelling_gets_past_a_guard(serve, guard, entry, match):
    action, status = guard
    files = {"index.php": "open", "private/a.txt": "secret", "private/b.php": "secret", "privateer.txt": "open"}
    daemon = serve(files, settings={"rules": [match | action], **entry})
    (daemon.root / "folder").symlink_to("private")
    (daemon.root / "file.txt").symlink_to("private/a.txt")
    guarded = """/private /private/ /private/a.txt /private/gone /PRIVATE/a.txt /%70rivate/a.txt /private%2Fa.txt
        //private//a.txt /%2Fprivate/a.txt /private/a.txt?x /private/b.php/tail /private/%FF%C0 /private/a%0Ab
        /index.php/private/a /index.php//Private /index.php%2Fprivate /index.phpprivate //other.test/private/a
        /folder/a.txt /file.txt http://localhost/private/a.txt""".split()
    assert statuses(daemon, guarded) == dict.fromkeys(guarded, status)
    malformed = "/a/../private/a.txt /./private/a.txt /a/%2e%2E/private /index.php/a/../private /private%00 /private% /private#a".split()
    assert statuses(daemon, malformed) == dict.fromkeys(malformed, 400)
    assert [daemon.get(path).text for path in ("/", "/privateer.txt", "/a/private")] == ["open"] * 3


def test_a_guarded_file_has_no_other_name(serve, guard):
    action, status = guard
    matches = [{"regex": r"^/tool\.php$"}, {"path": "/docs/index.html"}, {"path": "/a.js"}, {"path": "/linked/**"}, {"regex": "^/route$"}]
    files = dict.fromkeys(["tool.php", "docs/index.html", "a.js", "a.js.gz", "store/a.txt", "b.js"], "")
    daemon = serve(files, settings={"rules": [match | action for match in matches]})
    (daemon.root / "linked").symlink_to("store")
    guarded = ["/tool.php/tail", "/tool.php/", "/docs/", "/a.js.gz", "/store/a.txt", "/route/"]
    assert statuses(daemon, guarded) == dict.fromkeys(guarded, status)
    assert daemon.get("/b.js").status == 200


def test_a_guard_on_the_roots_index_holds_for_the_paths_that_fall_to_it(serve, guard):
    action, status = guard
    rules = [{"regex": r"\.php$"} | action, {"path": "/item", "rewrite": "/index.php"}, {"path": "/ping", "respond": ""}]
    daemon = serve({"index.php": "", "a.txt": ""}, settings={"rules": rules})
    expected = dict.fromkeys(["/", "/gone", "/index.php", "/index.php/a"], status) | dict.fromkeys(["/item", "/ping", "/a.txt"], 200)
    assert statuses(daemon, expected) == expected


def test_a_guard_on_scripts_leaves_the_entry_its_routes(app):
    daemon = app("", settings={"rules": [{"regex": r"\.php$", "deny": 404}]})
    assert statuses(daemon, ["/", "/a", "/index.php"]) == {"/": 200, "/a": 200, "/index.php": 404}


def test_basic_auth_takes_only_a_user_with_that_users_password(serve, tmp_path):
    sha = subprocess.check_output(["openssl", "passwd", "-6", "pä:ss"], text=True).strip()
    (tmp_path / "users").write_bytes(f"\ufeffann:{BCRYPT}\r\n# staff\r\n\r\nbob:{sha}:Bob B.\r\n".encode())
    rules = [{"path": "/in/**", "basic_auth": str(tmp_path / "users"), "realm": "Staff"}]
    daemon = serve({"in/a.php": USER, "a.php": USER}, settings={"rules": rules})
    assert daemon.get("/in/a.php").headers["WWW-Authenticate"] == 'Basic realm="Staff", charset="UTF-8"'

    wrong = [signed(*each) for each in [("ann", "Sesame"), ("ann", ""), ("ann", "sesame\0a"), ("bob", "sesame"), ("eve", "sesame"), ("", "sesame"), ("ann", "a" * 2000)]]
    wrong += [{"Authorization": text} for text in ("Basic", "Basic !!!", "Basic YW5u", "Bearer YW5uOnNlc2FtZQ==")]
    # The second time, the right passwords are remembered.
    for _ in range(2):
        assert [daemon.get("/in/a.php", each).status for each in wrong] == [401] * len(wrong)
        assert daemon.get("/in/a.php", signed("ann", "sesame")).text == "ann"
        assert daemon.post("/in/a.php", "body", signed("bob", "pä:ss")).text == "bob"
    assert daemon.get("/a.php", signed("ann", "wrong")).text == "nobody"


def test_a_password_comes_before_the_later_rules_and_clients_may_leave(serve, users):
    daemon = serve(settings={"rules": [{"basic_auth": users}, {"path": "/a", "respond": "in"}]})
    for number in range(20):
        daemon.begin("/a", signed("ann", number)).reset()
    assert daemon.get("/a").status == 401
    assert daemon.get("/a", signed("ann", "sesame")).text == "in"


def test_a_reload_waits_for_a_request_whose_password_is_being_checked(serve, tmp_path):
    slow = subprocess.check_output([php_prefix() / "bin/php", "-r", "echo password_hash('sesame', PASSWORD_BCRYPT, ['cost' => 15]);"], text=True)
    (tmp_path / "users").write_text(f"ann:{slow}\n")
    daemon = serve({"a.php": USER}, settings={"rules": [{"basic_auth": str(tmp_path / "users")}]})
    client = daemon.begin("/a.php", signed("ann", "sesame"))
    daemon.wait_for_metric("oxphp_pending_requests", 1)
    assert "reloaded" in daemon.reload()
    assert client.response().text == "ann"


# Errors at the start


@pytest.mark.parametrize(
    "rule, cause",
    [
        ("{path: /a}", "it does nothing"),
        ("{pth: /a, deny: 403}", 'did you mean "rules[2].path"'),
        ("{path: a, deny: 403}", "expected a pattern such as /old/**"),
        ("{path: /a%20b, deny: 403}", "path is matched after decoding"),
        ("{path: /a//b, deny: 403}", "path is matched after decoding"),
        ("{path: /a, regex: a, deny: 403}", "a path or a regex, not both"),
        ("{regex: '(', deny: 403}", "missing )"),
        (r"{regex: '(a)\1', deny: 403}", r"invalid escape sequence: \1"),
        ("{deny: 200}", "from 400 to 599"),
        ("{deny: 403, respond: a}", "give only one of"),
        ("{redirect: /a, status: 200}", "301, 302, 303, 307 or 308"),
        ("{redirect: //other.test}", "expected a path or a URL"),
        ("{redirect: https://$path}", "expected a host after the //"),
        ("{path: /*, redirect: https://a.test$1}", "a client could choose the host"),
        ("{path: /*, rewrite: /$2}", "there is no $2"),
        ("{rewrite: /$uri}", "expected 0 to 9, path, host or $"),
        ("{rewrite: /../a}", "a . or .. segment"),
        ("{rewrite: /100%}", "a broken %XX"),
        ("{proxy: https://a.test}", "expected http://HOST"),
        ("{proxy: http://a.test:99999}", "expected http://HOST"),
        ("{path: /a/**, proxy: http://a.test/}", "would send every request to /"),
        ('{headers: {X-A: "a\\r\\nb"}}', "expected one line of text"),
        ("{basic_auth: gone}", "gone: No such file or directory"),
        ("{basic_auth: public}", "public: it is not a file"),
        ("deny", "expected a list of entries"),
    ],
)
def test_a_bad_rule_is_named_by_file_and_line(troupe, rule, cause):
    ran = troupe(f"rules:\n  - {{path: /fine, deny: 403}}\n  - {rule}\n", "check")
    assert ran.returncode == 1
    assert "troupe.yaml:3: " in ran.stderr and cause in ran.stderr


def test_a_bad_rule_stops_the_start(troupe):
    ran = troupe("rules:\n  - {regex: '(', deny: 403}\n", "serve")
    assert ran.returncode == 1
    assert "troupe.yaml:2: rules[1]: not a regular expression" in ran.stderr


@pytest.mark.parametrize(
    "line",
    ["bob:sesame", "bob", f":{BCRYPT}", f"bob:{BCRYPT[:-1]}", "bob:$apr1$salt$0123456789012345678901", "bob:{SHA}AAAA", "bob:abJnggxhB/yWI"],
)
def test_a_weak_or_broken_hash_is_named_by_its_line(troupe, tmp_path, line):
    (tmp_path / "users").write_text(f"ann:{BCRYPT}\n{line}\n")
    ran = troupe("rules: [{basic_auth: users}]", "check")
    assert ran.returncode == 1
    assert f"troupe.yaml:1: rules[1]: {tmp_path}/users:2: expected USER:HASH" in ran.stderr
    assert "sesame" not in ran.stderr


def test_a_password_file_has_each_user_once_and_is_a_file(troupe, tmp_path):
    for text, cause in {"# none\n": "has no user", f"a:{BCRYPT}\n" * 2: 'an earlier line has the user "a"'}.items():
        (tmp_path / "users").write_text(text)
        assert cause in troupe("rules: [{basic_auth: users}]", "check").stderr
    os.mkfifo(tmp_path / "pipe")
    assert "pipe: it is not a file" in troupe("rules: [{basic_auth: pipe}]", "check").stderr


# troupe check


def test_what_check_prints_loads_back_to_the_same(troupe, users):
    more = """  - {path: /a?, method: [get, post], host: '*.a.test', header: {X-A: ''}, exists: false, respond: ''}
  - {basic_auth: users, realm: Who? Me ?, headers: {X-B: 'null', X-C: ''}}
  - {respond: "two?\\n lines\\n", status: 503}
  - &again {path: /b, redirect: /c?}
  - *again
  - ? deny
    : 404
"""
    first = troupe(EXAMPLE + more, "check")
    assert first.returncode == 0, first.stderr
    for line in ("rewrite: /item.php?id=$1", "path: /a?", "realm: Who? Me ?", '"two?\\n lines\\n"', "deny: 404"):
        assert line in first.stdout
    assert first.stdout.count("redirect: /c?") == 2
    assert troupe(first.stdout, "check").stdout == first.stdout


def test_a_list_that_holds_itself_is_an_error(troupe):
    assert "troupe.yaml:1: rules[1]: expected a list" in troupe("rules: &a [*a, b?]", "check").stderr


def test_check_explains_a_route(troupe, tmp_path, users):
    for name in ("item.php", "a.css"):
        (tmp_path / "public" / name).touch()
    text = EXAMPLE + "  - {host: a.test, method: PUT, header: {X-A: b}, basic_auth: users, respond: hi}\n"
    root = tmp_path / "public"
    asked = f"rule: troupe.yaml:6: rules[5]: asks for a password from {users}\nresult: 200, with that rule's text\n"
    expected = {
        ("/old/a?b",): "rule: troupe.yaml:2: rules[1]\nresult: 301, a redirect to /new?b\n",
        ("https://a.test/item/7",): f"rule: troupe.yaml:3: rules[2]: rewrites to /item.php?id=$1\nresult: runs {root}/item.php, with the query id=7\n",
        ("/PRIVATE/a",): "rule: troupe.yaml:4: rules[3]\nresult: 403, denied by that rule\n",
        ("/vite/a?b#c",): "rule: troupe.yaml:5: rules[4]\nresult: asks http://127.0.0.1:5173 for /vite/a?b\n",
        ("/a.css",): f"result: sends the file {root}/a.css\n",
        ("/a.css", "--method", "POST"): f"result: 405: the file {root}/a.css takes only GET and HEAD\n",
        ("http://a.test",): "result: 404: there is nothing to send or run\n",
        ("/a/../b",): "result: 400: the path is malformed\n",
        ("http://a.test/", "--method", "PUT", "--header", "X-A: b"): asked,
        ("/", "--method", "PUT", "--header", "X-A: b", "--header", "Host: a.test"): asked,
    }
    assert {each: troupe(text, "check", "--route", *each).stdout for each in expected} == expected


@pytest.mark.parametrize(
    "arguments, cause",
    [(["a.test/a"], "expected a URL or a path"), (["http://a b/"], '"a b" is not a host'), (["/", "--header", "X-A"], 'expected "Name: value"')],
)
def test_check_refuses_a_malformed_request(troupe, arguments, cause):
    ran = troupe("", "check", "--route", *arguments)
    assert ran.returncode == 1 and cause in ran.stderr
