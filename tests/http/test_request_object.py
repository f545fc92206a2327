"""`oxphp_http_request()` and the objects that it leads to."""

import pytest

pytestmark = pytest.mark.http_versions

FORM = "application/x-www-form-urlencoded"
MULTIPART = "multipart/form-data; boundary=B"
GIF = "GIF89a\x01\x00\x01\x00\x00\x00\x00;"


def multipart(*parts):
    return "".join(
        f'--B\r\nContent-Disposition: form-data; name="{name}"{more}\r\n\r\n{content}\r\n'
        for name, more, content in parts
    ) + "--B--\r\n"


@pytest.fixture
def show(app, mode):
    def start(values, before="", **options):
        return app(f"$r = oxphp_http_request(); {before} echo json_encode([{values}]);", **options)

    return start


def test_the_address(show, http_version):
    daemon = show(
        """$r->method(), $r->isMethod('get'), $r->path(), $r->fullUri(), $r->scheme(), $r->isSecure(),
        $r->host(), $r->port(), $r->ip(), $r->queryString(), $r->httpProtocol(), $r->httpProtocolVersion(),
        $r->startTime() === $_SERVER['REQUEST_TIME'], $r->startTime(true) === $_SERVER['REQUEST_TIME_FLOAT']""",
        env={"TRUSTED_PROXIES": "127.0.0.1", "FORWARDED_HEADERS": "forwarded"},
    )
    assert daemon.get("/a%20b?x=1", {"Host": "site:81"}).json() == [
        *("GET", True, "/a%20b", "http://site:81/a%20b?x=1", "http", False, "site", 81),
        *("127.0.0.1", "x=1", f"HTTP/{http_version}", http_version, True, True),
    ]
    proxied = daemon.get("/", {"Forwarded": "for=192.0.2.1;proto=https;host=site"}).json()
    assert proxied[3:10] == ["https://site/", "https", True, "site", 443, "192.0.2.1", None]
    assert daemon.get("/", {"Host": "[::1]:81"}).json()[3] == "http://[::1]:81/"
    old = daemon.connect(http_version="1.1").send("GET / HTTP/1.0\r\n\r\n").response().json()
    assert (old[3], old[6], old[10:12]) == ("/", "", ["HTTP/1.0", "1.0"])


def test_the_query_is_flat_and_bounded(show):
    daemon = show("$r->query(), $r->query('a.b'), $r->query('none', default: 7)")
    fields = {"a.b": "x y+", "c[]": "2", "flag": "", "5": "="}
    assert daemon.get("/?a.b=x+y%2B&c[]=1&c%5B%5D=2&&flag&5==").json() == [fields, "x y+", 7]
    assert len(daemon.get("/?" + "&".join(f"k{n}" for n in range(1001))).json()[0]) == 1000


def test_headers_and_cookies(show):
    daemon = show(
        """$r->header('X-a'), $r->header('none', 'd'), $r->header('none'), $r->hasHeader('HOST'),
        $r->headers()['x-a'], $r->cookies(), $r->cookie('a.b'), $r->cookie('none', 'd')"""
    )
    sent = [("X-A", "1"), ("x-a", "2"), ("Cookie", "a.b=x+%20y; c=1"), ("Cookie", "c=2")]
    cookies = {"a.b": "x+ y", "c": "1"}
    assert daemon.get("/", sent).json() == ["1, 2", "d", None, True, "1, 2", cookies, "x+ y", "d"]


def test_the_payload_is_parsed_for_any_method(show):
    daemon = show("$r->payload(), oxphp_http_request()->payload('a', 'd'), $r->body(), $r->contentType()")
    for kind, body, expected in [
        ("Application/JSON; charset=utf-8", '{"a":[1]}', [{"a": [1]}, [1]]),
        ("application/ld+json", '\ufeff{"a":null}', [{"a": None}, None]),
        ("application/json", "{", [None, "d"]),
        ("application/json", "", [None, "d"]),
        ("application/json", "5", [5, "d"]),
        ("text/plain", "a=1", [None, "d"]),
        (FORM, "a[]=x+y", [{"a": ["x y"]}, ["x y"]]),
        (MULTIPART, multipart(("a", "", "1")), [{"a": "1"}, "1"]),
        ("multipart/form-data", "no boundary", [[], "d"]),
    ]:
        for method in ("POST", "PATCH"):
            assert daemon.request(method, "/", {"Content-Type": kind}, body).json() == [*expected, body, kind]
    assert daemon.get("/").json() == [None, "d", "", None]


def test_a_form_past_post_max_size_has_no_fields(show):
    daemon = show("$r->payload()", ini={"post_max_size": "1K"})
    for kind, body in [(FORM, "a=" + "x" * 2000), (MULTIPART, multipart(("a", "", "x" * 2000)))]:
        for method in ("POST", "PUT"):
            assert daemon.request(method, "/", {"Content-Type": kind}, body).json() == [[]]


@pytest.mark.parametrize("method", ["POST", "PUT"])
def test_uploads(show, method):
    daemon = show(
        """array_map(fn ($each) => [$each->name(), $each->error(), $each->isValid()], $r->files()),
        count(oxphp_http_request()->files('many')), $r->file('none'), $f->clientType(), $f->size(),
        $f->tmpPath() === oxphp_http_request()->file('one')->tmpPath(),
        $f->moveTo(__DIR__ . '/kept'), $f->moveTo(__DIR__ . '/again'), $f->type(),
        file_get_contents('php://input') === $input""",
        before="$input = file_get_contents('php://input'); $f = $r->file('one');",
    )
    body = multipart(
        ("one", '; filename="a.txt"\r\nContent-Type: text/plain', GIF),
        ("many[x][]", '; filename="b"', "b"),
        ("many[x][]", '; filename=""', ""),
    )
    assert daemon.request(method, "/", {"Content-Type": MULTIPART}, body).json() == [
        [["a.txt", 0, True], ["b", 0, True], ["", 4, False]],
        *(2, None, "text/plain", len(GIF), True, True, False, "image/gif", True),
    ]
    assert (daemon.root / "kept").read_text() == GIF
    daemon.wait_until(lambda: not list(daemon.temp.glob("php*")), "the other upload to be deleted")


def test_attributes_belong_to_one_object(show):
    daemon = show(
        """$before, $r->attributes()->all(), $a->has('null'), $a->get('null', 1), $a->get('gone', 1),
        oxphp_http_request()->attributes()->all()""",
        before="$a = $r->attributes(); $a->set('gone', 2); $before = $a->all(); $a->set('null', null); $a->remove('gone');",
    )
    assert daemon.get("/").json() == [{"gone": 2}, {"null": None}, True, None, 1, []]


def test_the_session_is_a_live_view(show):
    daemon = show(
        "$before, $s->id() === session_id(), $s->name(), $s->get('a'), $s->get('b', 2), $s->has('b'), $s->all()",
        before="$before = $r->session(); session_start(); $s = $r->session(); $_SESSION['a'] = 1;",
    )
    assert daemon.get("/").json() == [None, True, "PHPSESSID", 1, 2, False, {"a": 1}]


def test_no_other_code_can_read_a_request(app):
    daemon = app(
        """
        global $kept, $at_boot;
        $kept ??= oxphp_http_request();
        if (isset($_GET['wait'])) {
            gate('first');
        }
        $in_task = oxphp_async_await(oxphp_async(fn () => attempt(fn () => oxphp_http_request())));
        echo json_encode([$at_boot, $in_task, attempt(fn () => $kept->path()), oxphp_http_request()->path()]);
        """,
        boot=r"""
        function attempt($call) {
            try {
                return $call();
            } catch (OxPHP\Http\Exception\NoActiveRequestException $thrown) {
                return (new ReflectionClass($thrown))->getShortName();
            }
        }
        $at_boot = attempt(fn () => oxphp_http_request());
        """,
        settings={"async.workers": 1},
    )
    first = daemon.begin("/first?wait")
    daemon.reached("first")
    refused = ["WorkerIdleException", "AsyncContextException"]
    assert daemon.get("/second").json() == [*refused, "NoActiveRequestException", "/second"]
    daemon.open("first")
    assert first.response().json() == [*refused, "/first", "/first"]
