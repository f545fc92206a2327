"""The scripts of tests/apps/parity answer under Troupe's defaults as under Debian's nginx + FPM."""

import base64
import json
import re
import shutil
import subprocess
from pathlib import Path
from urllib.parse import urlencode

import pytest
from harness import daemon
from harness.apps import APPS, Browser
from harness.fpm import running_fpm

SITE = APPS / "parity"
FORM = {"Content-Type": "application/x-www-form-urlencoded"}
MULTIPART = {"Content-Type": "multipart/form-data; boundary=cut"}

# Each server names itself and the request, and frames a body in its own way.
OWN_HEADERS = {"server", "date", "x-request-id", "connection", "content-length", "transfer-encoding"}


def cases_of(script, pattern):
    return re.findall(pattern, (SITE / "scripts" / f"{script}.php").read_text(), re.MULTILINE)


def url(script, **query):
    return f"/index.php/{script}" + ("?" + urlencode(query, doseq=True) if query else "")


def multipart(*parts):
    """Each part is (the parameters of its disposition, its content)."""
    heads = (f"--cut\r\nContent-Disposition: form-data; {head}\r\n\r\n{content}\r\n" for head, content in parts)
    return "".join(heads) + "--cut--\r\n"


def comparable(server, response):
    """The status, headers and body, but for the server's own directory and random session ids."""

    def plain(text):
        return re.sub(r"(?<=PHPSESSID=)\w+", "ID", text.replace(str(server.home), "HOME"))

    headers = [(name.lower(), plain(value)) for name, value in response.headers.items()]
    # Troupe compresses by default, and nginx does not.
    headers = [each for each in headers if each != ("vary", "Accept-Encoding")]
    return {
        "status": response.status,
        "headers": sorted((each for each in headers if each[0] not in OWN_HEADERS), key=lambda each: each[0]),
        "body": plain(response.body.decode("latin-1")),
    }


@pytest.fixture(scope="module")
def env(tmp_path_factory):
    locales = tmp_path_factory.mktemp("locales")
    subprocess.run(["localedef", "-i", "de_DE", "-f", "ISO-8859-1", locales / "de_DE"], check=True)
    return {"GIVEN": "given", "LOCPATH": locales, "GATES_PHP": Path(daemon.__file__).with_name("gates.php")}


@pytest.fixture(scope="module")
def fpm(tmp_path_factory, env):
    home = tmp_path_factory.mktemp("fpm")
    shutil.copytree(SITE, home / "public")
    with running_fpm(home, workers=2, env=env) as server:
        yield server


@pytest.fixture
def troupe(serve, mode, env):
    """Two requests can overlap: on two threads in classic mode, and on one in worker mode."""
    worker_mode = {"php.worker_mode": True, "php.entry": "index.php", "php.workers": 1}
    return serve(SITE, settings=worker_mode if mode == "worker" else {"php.workers": 2}, env=env)


@pytest.fixture
def both(fpm, troupe):
    """Gives what `visit(server)` returns for FPM, and for Troupe."""
    fpm.forget_gates()
    return lambda visit: (visit(fpm), visit(troupe))


@pytest.fixture
def same(both):
    """Requires the same answers of both, and returns them. `visit(server)` gives a list of responses."""

    def compare(visit):
        expected, actual = both(lambda server: [comparable(server, each) for each in visit(server)])
        assert actual == expected
        return expected

    return compare


@pytest.fixture
def same_answer(same):
    return lambda *request: same(lambda server: [server.request(*request)])[0]


def overlap(server, script, first, second, gate="first"):
    """The answers to two requests, of which the second runs while the first waits."""
    waiting = server.begin(url(script, **first, gate=gate))
    server.reached(gate)
    meanwhile = server.get(url(script, **second))
    server.open(gate)
    return [waiting.response(), meanwhile]


def statuses(answers):
    return [each["status"] for each in answers]


# State


@pytest.mark.parametrize("case", cases_of("state", r"^    '(\w+)' =>"))
def test_what_a_request_changes_is_its_own(same, case):
    see, change = {"case": case}, {"case": case, "change": 1}

    def visit(server):
        return [
            server.get(url("state", **see)),
            *overlap(server, "state", change, see),
            # These two overlap so that every thread and every FPM child answers.
            *overlap(server, "state", see, see, gate="later"),
        ]

    before, changed, *others = same(visit)
    assert statuses([before, changed]) == [200, 200]
    assert changed != before
    assert others == [before] * 3


def test_a_child_inherits_nothing_that_another_request_has_open(same):
    _, listed = same(lambda server: overlap(server, "descriptors", {}, {}))
    assert listed["body"] == "[]"


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ({"megabytes": 80}, {"megabytes": 80}, [200, 200]),
        ({"megabytes": 80}, {"megabytes": 160}, [200, 500]),
        ({"megabytes": 160, "limit": "256M"}, {"megabytes": 80}, [200, 200]),
        ({"megabytes": 1, "limit": "256M"}, {"megabytes": 160}, [200, 500]),
        ({"megabytes": 1, "limit": "16M"}, {"megabytes": 80}, [200, 200]),
        ({"megabytes": 80}, {"megabytes": 20, "limit": "16M"}, [200, 500]),
    ],
)
def test_each_request_has_its_own_memory_limit(same, first, second, expected):
    assert statuses(same(lambda server: overlap(server, "memory", first, second))) == expected


# The engine


def test_the_functions_and_buffers_that_a_script_finds(same_answer):
    assert same_answer("GET", url("engine"))["status"] == 200


def test_getenv_gives_the_request_and_the_environment(both):
    headers = {"X-Own": "own", "Proxy": "http://127.0.0.1:1"}
    expected, actual = both(lambda server: server.get(url("environment", a=1), headers).json())
    assert expected["HTTP_X_OWN"]["getenv"] == "own"
    # FPM hides a client's HTTP_PROXY everywhere but in the whole list.
    expected["HTTP_PROXY"]["all"] = None
    assert actual == expected


INI_DIFFERENCES = {
    # Each PHP has its own directories.
    "extension_dir",
    "session.save_path",
    # The whole body has arrived before PHP starts.
    "max_input_time",
    # The `serve` fixture sets it, since the scripts are new.
    "opcache.file_update_protection",
    # PHP 8.4 has other defaults for these, and deprecates setting the last two.
    "opcache.jit",
    "opcache.jit_buffer_size",
    "session.sid_length",
    "session.sid_bits_per_character",
    # Debian removes old sessions with a timer, which does not know Troupe's.
    "session.gc_probability",
    "session.gc_divisor",
    # Troupe's API promises the environment in $_ENV.
    "variables_order",
}


def test_ini_values(both):
    def meaning(value):
        value = value and value.replace("/var/run/", "/run/")  # The one is a link to the other.
        return {None: "0", "": "0", "off": "0", "on": "1"}.get(value and value.lower(), value)

    expected, actual = both(lambda server: server.get(url("ini")).json())
    names = expected.keys() & actual.keys() - INI_DIFFERENCES
    assert len(names) > 200
    assert {name: meaning(actual[name]) for name in names} == {name: meaning(expected[name]) for name in names}


@pytest.mark.parametrize("case", ["sleep", "socket", "child"])
def test_waiting_does_not_count_against_the_time_limit(same_answer, case):
    assert same_answer("GET", url("time", case=case))["body"] == "finished"


def test_computing_counts_against_the_time_limit(both):
    expected, actual = both(lambda server: comparable(server, server.get(url("time", case="compute"))))
    # Troupe's API promises 504 for a time limit.
    assert (expected.pop("status"), actual.pop("status")) == (500, 504)
    assert actual == expected


# Requests


def basic(credentials):
    return {"Authorization": "Basic " + base64.b64encode(credentials.encode()).decode()}


SERVER_REQUESTS = {
    "plain": ("GET", url("server")),
    "query": ("GET", url("server") + "?a=%20b&c"),
    "path": ("GET", url("server") + "/a%20b//c/d%3F/"),
    "form": ("POST", url("server"), FORM, "a=1"),
    "empty_post": ("POST", url("server"), None, ""),
    "headers": ("GET", url("server"), {"X-Own": "a,  b", "X_Under": "1", "X-Empty": "", "Cookie": "a=1"}),
    "host_with_a_port": ("GET", url("server"), {"Host": "localhost:81"}),
    "forwarded_by_a_stranger": ("GET", url("server"), {"X-Forwarded-For": "192.0.2.1", "X-Forwarded-Proto": "https"}),
    "basic": ("GET", url("server"), basic("ann:pass:word")),
    "basic_with_no_password": ("GET", url("server"), basic("ann:")),
    "digest": ("GET", url("server"), {"Authorization": 'Digest username="ann"'}),
    "bearer": ("GET", url("server"), {"Authorization": "Bearer token"}),
}


@pytest.mark.parametrize("case", SERVER_REQUESTS)
def test_server_variables(both, troupe, case):
    def visit(server):
        found = json.loads(comparable(server, server.request(*SERVER_REQUESTS[case]))["body"])
        for name in ("SERVER_SOFTWARE", "SERVER_PORT", "REMOTE_PORT", "REQUEST_TIME", "REQUEST_TIME_FLOAT"):
            found[name] = type(found[name])
        # Each has its own environment, and only FPM speaks FastCGI.
        own = {*daemon.environment(troupe.env), "USER", "HOME", "FCGI_ROLE"} - {"GIVEN"}
        # nginx fills this with whatever name the client claims, and applications take it as checked.
        assert server is not troupe or "REMOTE_USER" not in found
        own.add("REMOTE_USER")
        return {name: value for name, value in found.items() if name not in own}

    expected, actual = both(visit)
    assert actual == expected


REQUESTS = {
    "query": ("GET", url("request") + "?a=1&a=2&b[]=1&b[x][]=2&c.d=e+f%26&g&=h&%zz=%00;i=1"),
    "cookies": ("GET", url("request"), {"Cookie": 'a=1; a=2; b[x]=c%20d+e; f.g="h"; i'}),
    "form": ("POST", url("request", a="query", b=1), FORM | {"Cookie": "a=cookie"}, "a=form&c[]=%C3%A4"),
    "form_with_a_charset": ("POST", url("request"), {"Content-Type": "Application/X-WWW-Form-Urlencoded; charset=x"}, "a=1"),
    "form_by_put": ("PUT", url("request"), FORM, "a=1"),
    "too_many_fields": ("POST", url("request"), FORM, "&".join(f"f{n}=1" for n in range(1100))),
    "form_over_post_max_size": ("POST", url("request"), FORM, "a=" + "x" * 9_000_000),
    "json": ("POST", url("request"), {"Content-Type": "application/json"}, '{"a": 1}'),
    "no_type": ("POST", url("request"), None, "a=1"),
    "large": ("PATCH", url("request"), None, bytes(range(256)) * 12_000),
    "get_with_a_body": ("GET", url("request"), FORM, "a=1"),
    "delete": ("DELETE", url("request")),
    "options": ("OPTIONS", url("request")),
    "header_names": ("GET", url("request"), {"x-lower": "1", "X-UPPER": "2", "X_Under": "3"} | basic("ann:pass")),
    "uploads": (
        "POST",
        url("request"),
        MULTIPART,
        multipart(
            ('name="a"', "field"),
            ('name="one"; filename="dir/a.txt"\r\nContent-Type: text/plain', "first"),
            ('name="many[]"; filename="b"', "x" * 1_500_000),
            ('name="many[]"; filename=""', ""),
            ('name="empty"; filename="c"', ""),
        ),
    ),
    "upload_too_large": ("POST", url("request"), MULTIPART, multipart(('name="a"; filename="a"', "x" * 3_000_000))),
    "too_many_uploads": ("POST", url("request"), MULTIPART, multipart(*[('name="a[]"; filename="a"', "x")] * 22)),
    "upload_cut_short": ("POST", url("request"), MULTIPART, multipart(('name="a"; filename="a"', "text"))[:-13]),
    "no_boundary": ("POST", url("request"), {"Content-Type": "multipart/form-data"}, "text"),
}


@pytest.mark.parametrize("case", REQUESTS)
def test_what_a_script_reads_of_a_request(same_answer, case):
    assert same_answer(*REQUESTS[case])["status"] == 200


def test_a_chunked_body(same):
    head = f"POST {url('request')} HTTP/1.1\r\nHost: localhost\r\nContent-Type: {FORM['Content-Type']}\r\n"
    chunks = "Transfer-Encoding: chunked\r\n\r\n2\r\na=\r\n1\r\n1\r\n0\r\n\r\n"
    (answer,) = same(lambda server: [server.connect().send(head + chunks).response()])
    assert json.loads(answer["body"])["post"] == {"a": "1"}


def test_uploads_work_while_another_request_has_moved_tmpdir(same):
    def visit(server):
        waiting = server.begin(url("state", case="putenv_tmpdir", change=1, gate="moved"))
        server.reached("moved")
        upload = server.request(*REQUESTS["uploads"])
        server.open("moved")
        return [upload, waiting.response()]

    assert json.loads(same(visit)[0]["body"])["files"]["many"]["error"] == [0, 4]


# Responses


@pytest.mark.parametrize(
    ("status", "code", "headers"),
    [
        (404, 404, []),
        (204, 204, []),
        (304, 304, ['ETag: "a"']),
        (418, None, ["HTTP/1.1 418 Short and stout"]),
        (404, None, ["Status: 404 Not Found"]),
        (404, None, ["status:404 Absent"]),
        (403, 500, ["Status: 403 Forbidden"]),
        (404, None, ["HTTP/1.1 404 Not Found", "Status: 403 Forbidden"]),
        (301, None, ["Status: 301 Moved Permanently", "Location: /there"]),
        (302, None, ["Location: /there"]),
        (302, None, ["Location: https://example.com/?a=b"]),
        (201, 201, ["Location: /new"]),
        (307, 307, ["Location: there"]),
        (401, None, ['WWW-Authenticate: Basic realm="site"']),
        (200, None, ["Content-Type: text/plain"]),
        (200, None, ["Content-Type: application/json", "Content-Length: 4"]),
        (200, None, ["Link: <a>", "Link: <b>", "X-Empty:", "X-Spaces:   a  b  "]),
    ],
    ids=str,
)
@pytest.mark.parametrize("method", ["GET", "HEAD"])
def test_statuses_and_headers(same_answer, method, status, code, headers):
    query = {"header[]": headers} | ({"code": code} if code else {})
    assert same_answer(method, url("response", **query))["status"] == status


def test_a_redirect_after_a_post(same_answer):
    assert same_answer("POST", url("response", **{"header[]": "Location: /there"}), FORM, "a=1")["status"] == 302


@pytest.mark.parametrize("case", cases_of("output", r"case '(\w+)':"))
def test_output(same_answer, case):
    assert same_answer("GET", url("output", case=case))["status"] in (200, 201)


def test_a_template_may_start_with_an_xml_declaration(same_answer):
    assert same_answer("GET", url("template"))["body"].startswith("<?xml")


@pytest.mark.parametrize(
    ("status", "query"),
    [
        *((500, {"case": case}) for case in cases_of("failure", r"^    '(?!warning)(\w+)' =>")),
        (500, {"case": "exception", "printed": 10}),
        (200, {"case": "exception", "printed": 5000}),
        (200, {"case": "exception", "handler": 1}),
        (200, {"case": "warning", "display": 1}),
    ],
    ids=str,
)
def test_a_failure_and_the_request_after_it(same, status, query):
    answers = same(lambda server: [server.get(url("failure", **query)), server.get(url("response"))])
    assert statuses(answers) == [status, 200]


@pytest.mark.parametrize(
    ("status", "query"),
    [(201, {"case": "exception", "code": 201}), (200, {"case": "compile_error", "display": 1})],
    ids=str,
)
def test_a_failure_that_fpm_passes_off_as_a_success(both, status, query):
    expected, actual = both(lambda server: comparable(server, server.get(url("failure", **query))))
    # Troupe promises 500 for any failure that comes before the headers are sent.
    assert (expected.pop("status"), actual.pop("status")) == (status, 500)
    assert actual == expected


# Sessions


@pytest.mark.parametrize("then", ["regenerate", "destroy", "abort", "exit", "throw"])
def test_a_session(same, then):
    def visit(server):
        ann, bob = Browser(server.address), Browser(server.address)
        return [ann.get(url("session")), ann.get(url("session", then=then)), bob.get(url("session")), ann.get(url("session"))]

    assert json.loads(same(visit)[2]["body"])[0] == {"visits": 1}


def test_requests_of_one_session_take_turns(same):
    def visit(server):
        ann = Browser(server.address)
        ann.get(url("session"))
        first = server.begin(url("session", gate="first"), ann.headers())
        server.reached("first")
        second = server.begin(url("session"), ann.headers())
        server.open("first")
        return [first.response(), second.response()]

    assert [json.loads(each["body"])[0]["visits"] for each in same(visit)] == [2, 3]
