"""The spans of PDO, mysqli, phpredis and cURL, and what stays out of them."""

import json
import uuid

import pytest

from harness.collector import running_collector


@pytest.fixture(params=["none", "all"])
def calls(request, traced, collector):
    """Runs code in a request, without hooks and with them, and gives the spans under the request's."""

    def run(code, settings=None, **options):
        hooks = {"php.hooks": "all"} if request.param == "all" else {}
        response = traced(code, hooks | (settings or {}), **options).get("/", {"traceparent": f"00-{'1' * 32}-{'2' * 16}-01", "tracestate": "a=1"})
        assert (response.status, response.text) == (200, "")
        return collector.children(collector.request_of(response))

    return run


@pytest.fixture
def database(mariadb):
    """Its name, which is also its user's."""
    name = "t" + uuid.uuid4().hex[:12]
    mariadb.query(f"CREATE DATABASE {name}; GRANT ALL ON {name}.* TO {name}@localhost IDENTIFIED BY 'hunter2'")
    return name


def statements(spans):
    return [(each.name, each.attributes.get("db.statement")) for each in spans]


@pytest.mark.parametrize("system", ["sqlite", "mysql", "postgresql"])
def test_pdo(request, calls, collector, system):
    if system == "sqlite":
        source, place = "'sqlite::memory:'", {"db.name": ":memory:"}
    else:
        port = request.getfixturevalue("mariadb" if system == "mysql" else "postgres").port
        driver, name = ("mysql", request.getfixturevalue("database")) if system == "mysql" else ("pgsql", "postgres")
        source = f"'{driver}:host=127.0.0.1;port={port};dbname={name};user={name};password=hunter2'"
        place = {"db.name": name, "server.address": "127.0.0.1", "server.port": port}
    spans = calls(
        f"""
        $db = PDO::connect({source});
        $db->exec('CREATE TEMPORARY TABLE t (name TEXT, n INT)');
        $db->beginTransaction();
        $db->prepare('INSERT INTO t VALUES (?, 4242)')->execute(['hunter2']);
        $db->commit();
        ($db->query(...))("select n from t where name = 'hunter2' -- hunter2")->fetchAll();
        try {{ $db->query("SELECT 'hunter2' FROM missing"); }} catch (PDOException) {{}}
        """,
        {"tracing.slow_query": "1h"},
    )
    assert statements(spans) == [
        ("CONNECT", None),
        ("CREATE", "CREATE TEMPORARY TABLE t (name TEXT, n INT)"),
        ("BEGIN", None),
        ("INSERT", "INSERT INTO t VALUES (?, ?)"),
        ("COMMIT", None),
        ("SELECT", "select n from t where name = ?"),
        ("SELECT", "SELECT ? FROM missing"),
    ]
    assert spans[0].attributes == {"db.system": system, "db.operation": "CONNECT", **place}
    assert all(each.kind == "client" and each.attributes.items() >= place.items() for each in spans)
    assert [each.status for each in spans] == ["unset"] * 6 + ["error"]
    assert spans[-1]["error.type"] == {"sqlite": "HY000", "mysql": "42S02", "postgresql": "42P01"}[system]
    assert b"hunter2" not in collector.received


def test_values_and_error_messages_are_exported_when_asked_for(calls):
    code = """
    $db = new class('sqlite::memory:') extends PDO {};
    $db->prepare('SELECT ?, ?, ?')->execute(['ann', 7, null]);
    oxphp_apm_trace('told', fn () => oxphp_apm_error(new PDOException('for ann')));
    """
    _, select, told = calls(code, {"tracing.query_values": True, "tracing.slow_query": "0ms"})
    assert (select["db.params"], select["oxphp.db.slow"], told.description) == ("[ann, 7, null]", True, "for ann")


def test_a_url_in_a_message_loses_its_secrets(calls):
    message = "`GET https://ann:p@ss@a.test/b@c?key=1#d` and redis://:word@e.test failed"
    [told] = calls(f"oxphp_apm_trace('told', fn () => oxphp_apm_error(new Exception('{message}')));")
    assert told.description == "`GET https://a.test/b@c` and redis://e.test failed"


def test_misused_clients_throw_as_ever(calls):
    uses = [
        "new PDO('nothing:')",
        "(new PDOStatement())->execute()",
        "(new ReflectionClass('PDO'))->newInstanceWithoutConstructor()->query('SELECT 1')",
        "mysqli_init()->query('SELECT 1')",
        "mysqli_query(new stdClass(), 'SELECT 1')",
        "mysqli_stmt_execute(1)",
        "(new Redis())->get('a')",
        "curl_exec(new stdClass())",
        "curl_setopt(curl_init(), CURLOPT_HTTPHEADER, 'a')",
        "curl_multi_add_handle(curl_multi_init())",
    ]
    calls("".join(f"try {{ {each}; echo {json.dumps(each)}; }} catch (Throwable) {{}}" for each in uses))


@pytest.mark.parametrize(
    "code",
    [
        """
        $db = new mysqli(...$login);
        $db->query("SELECT 'hunter2', \\"hunter2\\"");
        $statement = $db->prepare('SELECT ?, 4242');
        $statement->execute(['hunter2']);
        $statement->close();
        $db->execute_query('DO ?', ['hunter2']);
        try { $db->query('SELECT * FROM missing'); } catch (mysqli_sql_exception) {}
        """,
        """
        mysqli_report(MYSQLI_REPORT_OFF);
        $db = mysqli_connect(...$login);
        mysqli_query($db, "SELECT 'hunter2', \\"hunter2\\"");
        $statement = mysqli_prepare($db, 'SELECT ?, 4242');
        mysqli_stmt_execute($statement, ['hunter2']);
        mysqli_stmt_close($statement);
        mysqli_execute_query($db, 'DO ?', ['hunter2']);
        mysqli_query($db, 'SELECT * FROM missing');
        """,
    ],
    ids=["objects", "functions"],
)
def test_mysqli(calls, collector, mariadb, database, code):
    spans = calls(f"$login = ['127.0.0.1', '{database}', 'hunter2', '{database}', {mariadb.port}];" + code)
    assert statements(spans) == [
        ("CONNECT", None),
        ("SELECT", "SELECT ?, ?"),
        ("PREPARE", "SELECT ?, ?"),
        ("SELECT", "SELECT ?, ?"),
        ("DO", "DO ?"),
        ("SELECT", "SELECT * FROM missing"),
    ]
    assert {(each["db.name"], each["server.address"], each["server.port"]) for each in spans} == {(database, "127.0.0.1", mariadb.port)}
    assert [each.attributes.get("error.type") for each in spans] == [None] * 5 + ["42S02"]
    assert b"hunter2" not in collector.received


def test_redis(calls, collector, redis):
    spans = calls(
        f"""
        $redis = new Redis();
        $redis->connect('127.0.0.1', {redis.port});
        $redis->setOption(Redis::OPT_PREFIX, '{uuid.uuid4()}');
        $redis->set('hunter2', 'hunter2');
        $redis->hGet('missing', 'field');
        """
    )
    assert [(each.name, each["db.system"], each.status) for each in spans] == [(name, "redis", "unset") for name in ("CONNECT", "SET", "HGET")]
    assert b"hunter2" not in collector.received


CURL = """
function handle($headers = ['X-Mine: 1']) {
    $handle = curl_init();
    curl_setopt_array($handle, [CURLOPT_URL => getenv('URL'), CURLOPT_RETURNTRANSFER => true, CURLOPT_HTTPHEADER => $headers]);
    return $handle;
}
function together(...$handles) {
    $multi = curl_multi_init();
    foreach ($handles as $each) curl_multi_add_handle($multi, $each);
    while (curl_multi_exec($multi, $running) == CURLM_OK && $running) curl_multi_select($multi, 0.01);
    foreach ($handles as $each) curl_multi_remove_handle($multi, $each);
}
require '/usr/share/php/GuzzleHttp/autoload.php';
function client() { return new GuzzleHttp\\Client(['headers' => ['X-Mine' => '1']]); }
"""


@pytest.mark.parametrize(
    "way",
    [
        "$one = handle(); curl_exec($one); curl_exec($one);",
        "together(handle(), handle());",
        "$one = handle(); curl_exec($one); $two = clone $one; unset($one); curl_exec($two);",
        "$one = handle(); curl_exec($one); $two = curl_copy_handle($one); unset($one); curl_exec($two);",
        "$one = handle([]); curl_setopt($one, (string) CURLOPT_HTTPHEADER, ['X-Mine: 1']); curl_exec($one); together($one);",
        "client()->get(getenv('URL')); client()->getAsync(getenv('URL'))->wait();",
    ],
    ids=["twice", "multi", "clone", "copy", "setopt", "guzzle"],
)
def test_curl_sends_the_trace_on(calls, collector, upstream, way):
    url = upstream.url.replace("//", "//ann:hunter2@") + "/path?key=hunter2"
    spans = calls(way, boot=CURL, env={"URL": url}, ini={"include_path": "/usr/share/php"})
    assert len(spans) == 2
    assert sorted(each.get_all("traceparent") for each in upstream.headers) == sorted([f"00-{each.trace}-{each.id}-01"] for each in spans)
    assert [(each.get_all("X-Mine"), each.get_all("tracestate")) for each in upstream.headers] == [(["1"], ["a=1"])] * 2
    for each in spans:
        assert (each.name, each.kind, each.status) == ("GET", "client", "unset")
        assert (each["url.full"], each["server.port"], each["http.response.status_code"]) == (upstream.url + "/path", upstream.server_port, 200)
    assert b"hunter2" not in collector.received


def test_curl_keeps_the_applications_traceparent_and_forgets_headers_at_a_reset(calls, upstream):
    code = """
    $one = handle(['TraceParent: mine', 'X-Mine: 1']);
    curl_exec($one);
    curl_reset($one);
    curl_setopt_array($one, [CURLOPT_URL => getenv('URL'), CURLOPT_RETURNTRANSFER => true]);
    curl_exec($one);
    """
    _, span = calls(code, boot=CURL, env={"URL": upstream.url + "/a"}, ini={"include_path": "/usr/share/php"})
    sent = [(each.get_all("traceparent"), each["X-Mine"]) for each in upstream.headers]
    assert sent == [(["mine"], "1"), ([f"00-{span.trace}-{span.id}-01"], None)]


def test_a_handle_from_a_closed_multi_gets_a_new_span(traced, collector, upstream, mode):
    code = """
    $multi = curl_multi_init();
    curl_multi_add_handle($multi, $one = handle());
    while (curl_multi_exec($multi, $running) == CURLM_OK && $running) curl_multi_select($multi, 0.01);
    curl_multi_close($multi);
    curl_exec($one);
    """
    request = collector.request_of(traced(code, boot=CURL, env={"URL": upstream.url + "/a"}, ini={"include_path": "/usr/share/php"}).get())
    collector.wait_for(3)
    assert [each["traceparent"] for each in upstream.headers] == [f"00-{each.trace}-{each.id}-01" for each in collector.children(request)]


def test_a_failed_transfer_is_an_error(calls):
    with running_collector(listening=False) as closed:
        [span] = calls(f"curl_exec(curl_init('{closed.url}'));")
    assert (span.status, span["error.type"]) == ("error", "transfer_failed")


def test_with_context_alone_curl_sends_the_requests_own_span(app, upstream):
    response = app(f"curl_exec(curl_init('{upstream.url}/a'));", env={"TRACE_CONTEXT": "true"}).get()
    assert upstream.headers[0]["traceparent"] == response.headers["traceparent"]
