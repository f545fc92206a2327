"""A PSR-15 handler in worker mode, on Guzzle's and Slim's PSR-7 libraries."""

import os

import pytest
from harness import apps

# The autoloader, the factories that the handler takes, and what makes a request.
LIBRARIES = {
    "guzzle": ("GuzzleHttp/Psr7", "$all = new GuzzleHttp\\Psr7\\HttpFactory(), $all", "GuzzleHttp\\Psr7\\ServerRequest::fromGlobals(...)"),
    "slim": (
        "Slim/Psr7",
        "new Slim\\Psr7\\Factory\\ResponseFactory(), new Slim\\Psr7\\Factory\\StreamFactory()",
        "Slim\\Psr7\\Factory\\ServerRequestFactory::createFromGlobals(...)",
    ),
}
NOTHING_LEFT = [None, 0, 0, 0]
FORM = "application/x-www-form-urlencoded"
MIB = 1 << 20


@pytest.fixture(params=LIBRARIES)
def library(request):
    return request.param


@pytest.fixture
def start(request, serve):
    def start(settings=None, *, call="serve($handler, $fromGlobals)", ini=None, **options):
        chosen = request.getfixturevalue("library") if "library" in request.fixturenames else "guzzle"
        folder, factories, from_globals = LIBRARIES[chosen]
        script = f"""<?php
            require getenv('GATES_PHP');
            require getenv('ADAPTERS') . '/autoload.php';
            require_once 'GuzzleHttp/Psr7/autoload.php';
            require_once '{folder}/autoload.php';
            require '{apps.APPS}/psr15/stand_ins.php';
            require '{apps.APPS}/psr15/classes.php';
            $_SERVER['GREETING'] = $_ENV['GREETING'] = 'hello';
            $handler = new App\\Handler({factories});
            $fromGlobals = {from_globals};
            Troupe\\Adapters\\Psr15::{call};
        """
        own = {"php.entry": "worker.php", "php.worker_mode": True} | (settings or {})
        return serve({"worker.php": script}, settings=own, ini=apps.INI | (ini or {}), env=apps.ENV, **options)

    return start


@pytest.mark.http_versions()
def test_the_request_has_what_the_client_sent(start, library, http_version):
    headers = [("Host", "example.org:8080"), ("Cookie", "a=1; b=x%20y"), ("X-Twice", "1"), ("X-Twice", "2")]
    headers += [("X-Empty", "")]
    # Slim's library rewrites this header.
    host = {"guzzle": "example.org:8080", "slim": "example.org"}[library]
    assert start().get("/a%2Fb/c:80?q[]=1&q[]=%C3%A9", headers).json() == {
        "method": "GET",
        "uri": "http://example.org:8080/a%2Fb/c:80?q%5B%5D=1&q%5B%5D=%C3%A9",
        "protocol": http_version,
        "headers": {"host": [host], "cookie": ["a=1; b=x%20y"], "x-twice": ["1, 2"], "x-empty": [""]},
        "cookies": {"a": "1", "b": "x y"},
        "query": {"q": ["1", "é"]},
        "parsed": {"guzzle": [], "slim": None}[library],
        "body": "",
        "client": "127.0.0.1",
        "greeting": "hello",
    }


def test_a_body_arrives_whole_and_a_form_is_parsed(start, library):
    site = start()
    form = site.post("/", "a[b]=1", {"Content-Type": FORM}).json()
    assert (form["method"], form["parsed"], form["body"]) == ("POST", {"a": {"b": "1"}}, "a[b]=1")
    large = site.request("PUT", "/", {"Content-Type": "text/plain"}, "x" * 3 * MIB).json()
    assert (large["method"], large["headers"]["content-type"], large["body"]) == ("PUT", ["text/plain"], "x" * 3 * MIB)


@pytest.mark.parametrize(
    ("trusted", "uri", "client"),
    [("127.0.0.1", "https://localhost/a", "192.0.2.7"), ("10.0.0.1", "http://localhost/a", "127.0.0.1")],
)
def test_only_a_trusted_proxy_names_the_scheme_and_client(start, library, trusted, uri, client):
    headers = {"X-Forwarded-For": "192.0.2.7", "X-Forwarded-Proto": "https"}
    seen = start({"http.trusted_proxies": [trusted]}).get("/a", headers).json()
    assert (seen["uri"], seen["client"]) == (uri, client)


def test_uploads_have_the_shape_of_the_form(start, library):
    parts = [("one", "1.txt", "1"), ("a[error][]", "2.txt", "22"), ("a[error][]", "", ""), ("a[b][c]", "3.txt", ""), ("big", "4.txt", "x" * 11)]
    head = '--cut\r\nContent-Disposition: form-data; name="{}"; filename="{}"\r\nContent-Type: text/plain\r\n\r\n{}\r\n'
    body = "".join(head.format(*part) for part in parts) + "--cut--\r\n"
    answer = start(ini={"upload_max_filesize": "10"}).post("/upload", body, {"Content-Type": "multipart/form-data; boundary=cut"})
    too_large, no_file = 1, 4
    assert answer.json() == {
        "one": ["1.txt", "text/plain", 1, "1"],
        "a": {"error": [["2.txt", "text/plain", 2, "22"], no_file], "b": {"c": ["3.txt", "text/plain", 0, ""]}},
        "big": too_large,
    }


@pytest.mark.parametrize("library", ["slim"])
def test_a_request_that_the_library_refuses_gets_400(start, library):
    site = start()
    assert site.get("/", {"7": "seven"}).status == 400
    site.wait_for_log("The PSR-7 library refused a request: Header name")
    assert site.get("/").status == 200


def test_the_status_reason_and_repeated_headers_are_the_responses(start, library):
    site = start()
    for query, line in {"202&reason=Taken+In": (202, "Taken In"), "200": (200, "OK"), "403": (403, "Forbidden"), "299": (299, "")}.items():
        answer = site.get(f"/status?code={query}")
        assert (answer.status, answer.reason, answer.text) == (*line, '"text"')
    headers = site.get("/cookies").headers
    assert headers.get_all("Set-Cookie") == ["native=0", "a=1", "b=2"]
    assert headers.get_all("Link") == ["</a>", "</b>"]


def test_head_204_205_and_304_have_no_body(start, library):
    connection = start().connect()
    assert connection.request("GET", "/status?code=204").status == 204
    assert connection.request("GET", "/status?code=205").body == b""
    assert connection.request("GET", "/status?code=304").status == 304
    # Reading this body would throw.
    head = connection.request("HEAD", "/broken?after=0")
    assert (head.status, head.headers["Content-Length"]) == (200, "5")
    assert connection.request("GET", "/status?code=200").text == '"text"'


def test_a_body_may_be_larger_than_the_memory_limit(start, library, tmp_path):
    content = os.urandom(MIB) * 24
    (tmp_path / "large").write_bytes(content)
    answer = start(ini={"memory_limit": "12M"}).get(f"/file?path={tmp_path}/large")
    assert answer.headers["Content-Length"] == str(len(content))
    assert answer.body == content


def test_a_body_of_unknown_size_is_sent_as_it_comes(start, library, tmp_path):
    os.mkfifo(tmp_path / "fifo")
    connection = start().begin(f"/pipe?path={tmp_path}/fifo")
    with open(tmp_path / "fifo", "wb", buffering=0) as fifo:
        assert connection.response(head_only=True).status == 200
        for piece in (b"one", b"two"):
            fifo.write(piece)
            assert connection.chunk() == piece
    assert connection.chunk() == b""


def test_no_more_is_sent_than_the_response_declares(start, library):
    assert start().get("/prefix").text == "0123"


def test_a_body_may_print_itself_after_the_head(start):
    answer = start().get("/callback")
    assert (answer.status, answer.text) == (201, "printed, returned")


@pytest.mark.parametrize("library", ["slim"])
def test_slims_unbuffered_body_sends_each_write(start, library):
    site = start()
    connection = site.begin("/events")
    assert connection.response(head_only=True).headers["Content-Type"].startswith("text/event-stream")
    assert connection.chunk() == b"one"
    site.open("event")
    assert [connection.chunk(), connection.chunk()] == [b"two", b""]
    assert "Cannot modify header" not in site.log()


def test_a_body_that_fails_never_passes_for_a_whole_one(start):
    site = start()
    at_once = site.get("/broken?after=0")
    assert (at_once.status, at_once.headers["Cache-Control"]) == (500, None)
    with pytest.raises((EOFError, ConnectionResetError)):
        site.get("/broken?after=2")
    site.wait_for_log("(?s)the disk is gone.*the disk is gone")


def test_nothing_of_a_request_stays_in_the_handler_however_it_ends(start):
    site = start()
    for ending, status in {"return": 200, "exception": 500, "exit": 200, "fatal": 500}.items():
        answer = site.get(f"/user?name=ann&end={ending}")
        assert answer.status == status and "on purpose" not in answer.text
        assert site.get("/user").json() == NOTHING_LEFT
    site.wait_for_log("Uncaught InvalidArgumentException: on purpose")


@pytest.mark.parametrize("place", ["cycle", "property"])
def test_a_service_built_in_a_request_ends_with_it_and_its_destructor_leaves_nothing(start, tmp_path, place):
    site = start()
    assert [site.get(f"/lock?in={place}&path={tmp_path}/lock").json() for _ in range(3)] == [[True, None]] * 3


def test_a_kept_class_is_not_put_back(start):
    site = start(call="serve($handler, $fromGlobals, keep: [App\\Tally::class])")
    assert [site.get("/user?name=ann").json() for _ in range(3)] == [[None, n, n, n] for n in range(3)]


def test_a_thread_takes_one_request_at_a_time(start):
    site = start()
    first = site.begin("/user?name=ann&gate=ann")
    site.reached("ann")
    second = site.begin("/user")
    site.wait_for_metric("oxphp_queue_depth", 1)
    site.open("ann")
    assert first.response().json() == second.response().json() == NOTHING_LEFT


def test_a_stateless_handler_takes_as_many_as_it_allows(start):
    site = start(call="serveStateless($handler, $fromGlobals, maxConcurrent: 2)")
    waiting = []
    for name in "ab":
        waiting.append(site.begin(f"/user?gate={name}"))
        site.reached(name)
    third = site.begin("/")
    site.wait_for_metric("oxphp_queue_depth", 1)
    site.open("b")
    assert waiting[1].response().json() == [None, 1, 1, 1]
    assert third.response().json()["greeting"] == "hello"
    site.open("a")
    assert waiting[0].response().json() == NOTHING_LEFT


def test_requests_that_overlap_keep_their_own_input_and_output(start, library):
    site = start(call="serveStateless($handler, $fromGlobals)")
    waiting = {}
    for name in "ab":
        waiting[name] = site.begin(f"/slow?name={name}", {"Cookie": f"name={name}", "Content-Type": FORM}, f"name={name}")
        site.reached(name)
    for name in "ab":
        site.open(name)
        site.reached(f"{name}-body")
    for name in "ba":
        site.open(f"{name}-body")
        answer = waiting[name].response()
        seen, own = answer.json(), {"name": name}
        assert (seen["query"], seen["cookies"], seen["parsed"]) == (own, own, own)
        assert (seen["body"], answer.headers.get_all("Set-Cookie")) == (f"name={name}", [f"name={name}"])


def test_a_misspelt_class_to_keep_fails_the_boot(start):
    site = start(call="serve($handler, $fromGlobals, keep: [App\\Tally::class])")
    site.write("worker.php", (site.root / "worker.php").read_text().replace("Tally", "Taly"))
    status, message = site.run_reload()
    assert status == 1 and "App\\Taly, which is no class or interface" in message
