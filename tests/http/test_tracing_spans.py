"""The application's own spans, its failures, and the way of a trace into tasks and jobs."""

import pytest

BOOT = r"use Troupe\Concurrent\{Async, Executors}; function step($name) { oxphp_apm_trace($name, fn () => 0); }"
EVERY_FUNCTION = """
$outer = oxphp_apm_start('outer', ['n' => 1, 'flag' => true, 'list' => [1], 7 => null]);
$result = oxphp_apm_trace('inner', function (int $id) use ($outer) {
    oxphp_apm_attribute('mine', 1.5);
    oxphp_apm_attribute('theirs', "bad \\xff", $outer);
    oxphp_apm_event('hit', ['key' => 'a'], $id);
    oxphp_apm_status(OXPHP_APM_OK);
    return [oxphp_apm_trace_id(), oxphp_apm_span_id(), oxphp_apm_header()];
}, ['given' => 'x']);
oxphp_apm_error('went wrong');
oxphp_apm_end($outer);
oxphp_apm_end($outer);
oxphp_apm_attribute('late', 1, $outer);
oxphp_apm_attribute('http.route', '/users/{id}');
echo json_encode([$outer > 0, ...$result]);
"""


def test_the_apm_functions_make_spans(traced, collector, mode):
    response = traced(EVERY_FUNCTION).get()
    request, outer, inner = collector.request_of(response), collector.named("outer"), collector.named("inner")
    assert response.json() == [True, request.trace, inner.id, f"00-{request.trace}-{inner.id}-01"]
    assert (request.name, collector.children(request), collector.children(outer)) == ("GET /users/{id}", [outer], [inner])
    assert outer.attributes == {"n": "1", "flag": "true", "list": "array", "7": "", "theirs": "bad ", "error.type": "Error"}
    assert (outer.status, outer.description) == ("error", "went wrong")
    assert outer.events == [("exception", {"exception.type": "Error", "exception.message": "went wrong", "oxphp.event.kind": "exception"})]
    assert (inner.status, inner.attributes) == ("ok", {"given": "x", "mine": "1.5"})
    assert inner.events == [("hit", {"key": "a", "oxphp.event.kind": "custom"})]


def test_they_do_nothing_when_off(app, traced, collector):
    assert app(EVERY_FUNCTION).get().json() == [False, "", "", ""]
    daemon = traced(EVERY_FUNCTION, {"tracing.apm": False})
    response = daemon.get()
    daemon.stop()
    [request] = collector.spans
    assert response.json() == [False, request.trace, request.id, response.headers["traceparent"]]


def test_a_callbacks_exception_fails_its_span_and_goes_on(traced, collector):
    code = """
    try { oxphp_apm_trace('risky', fn () => throw new LogicException('no')); } catch (LogicException $e) { echo 'caught'; }
    oxphp_apm_trace('told', fn () => oxphp_apm_error($e));
    oxphp_apm_trace('marked', fn () => oxphp_apm_status(OXPHP_APM_ERROR, 'why'));
    try { oxphp_apm_status(3); } catch (ValueError) { echo ' refused'; }
    """
    response = traced(code).get()
    request = collector.request_of(response)
    assert (response.text, request.status) == ("caught refused", "unset")
    assert [(each.status, each.description) for each in collector.children(request)] == [("error", "no"), ("error", "no"), ("error", "why")]
    assert collector.named("risky").events[0][1]["exception.stacktrace"].startswith("#0 [internal function]: {closure")


def test_a_span_left_open_ends_with_its_request(traced, collector, mode):
    daemon = traced("oxphp_apm_start($_GET['name']);")
    for name in ("first", "second"):
        request, span = collector.request_of(daemon.get(f"/?name={name}")), collector.named(name)
        assert (span.parent, span["oxphp.span.leaked"]) == (request.id, True)


def test_spans_have_limits(traced, collector):
    code = """
    oxphp_apm_trace('full', function () {
        for ($n = 0; $n < 130; $n++) { oxphp_apm_attribute("a$n", str_repeat('é', 50)); oxphp_apm_event('e'); }
    });
    echo count(array_filter(array_map(fn () => oxphp_apm_start('open'), range(1, 1030))));
    """
    assert traced(code, {"tracing.max_message_bytes": 5}).get().text == "1024"
    full = collector.named("full")
    assert (len(full.attributes), len(full.events), full.dropped) == (128, 128, (2, 2))
    assert full["a0"] == "éé...[truncated]"


@pytest.mark.usefixtures("no_leak_check")
@pytest.mark.parametrize(
    "code, type, message",
    [
        ("throw new DomainException('no stock');", "DomainException", "no stock"),
        ("ini_set('memory_limit', '16M'); str_repeat('x', 1 << 28);", "E_ERROR", "Allowed memory size"),
        ("(new PDO('sqlite::memory:'))->query(\"SELECT json_extract(1, '$secret')\");", "PDOException", "(left out"),
        ("throw new Exception($secret, 0, new PDOException());", "Exception", "(left out"),
        ("throw new RedisException($secret);", "RedisException", "(left out"),
    ],
    ids=["thrown", "fatal", "database", "wrapped", "redis"],
)
def test_what_ends_a_request_is_on_its_span(traced, collector, mode, code, type, message):
    ini = {"display_errors": "0", "zend.exception_ignore_args": "0"}
    daemon = traced("fail('hunter2');", boot=f"function fail($secret) {{ {code} }}", ini=ini)
    span = collector.request_of(daemon.get())
    [(name, event)] = span.events
    assert (span.status, span["http.response.status_code"], name, event["exception.type"]) == ("error", 500, "exception", type)
    assert event["exception.message"].startswith(message)
    assert (event["exception.file"], event["exception.line"]) == (str(daemon.root / "index.php"), 3)
    assert ("fail()" in event.get("exception.stacktrace", "")) == (type != "E_ERROR")
    assert b"hunter2" not in collector.received


def test_only_a_5xx_is_an_error(traced, collector):
    daemon = traced("http_response_code((int) $_GET['code']);")
    assert [collector.request_of(daemon.get(f"/?code={code}")).status for code in (404, 503)] == ["unset", "error"]


def test_overlapping_requests_never_mix(traced, collector):
    code = """
    $name = $_GET['name'];
    oxphp_apm_trace("outer $name", function () use ($name) { gate($name); step("inner $name"); });
    echo oxphp_apm_trace_id();
    """
    daemon = traced(code, boot=BOOT)
    waiting = {}
    for name in "abc":
        waiting[name] = daemon.begin(f"/?name={name}")
        daemon.reached(name)
    for name in "bac":
        daemon.open(name)
        response = waiting[name].response()
        request = collector.request_of(response)
        [outer] = collector.children(request)
        [inner] = collector.children(outer)
        assert (response.text, outer.name, inner.name) == (request.trace, f"outer {name}", f"inner {name}")


def test_the_trace_follows_work_into_tasks_and_executors(traced, collector, mode):
    ways = {
        "async": "oxphp_async_await(oxphp_async(fn () => oxphp_apm_trace('in async', fn () => 0)))",
        "thread": "Executors::newThreadExecutor()->submit(fn () => oxphp_apm_trace('in thread', fn () => 0))->get()",
        "common": "Executors::common()->submit(fn () => step('in common'))->get()",
        "deferred": "Executors::newDeferredExecutor()->execute(fn () => step('in deferred'))",
        "method": "(new Mailer())->send()",
    }
    code = "".join(f"oxphp_apm_trace('{name}', fn () => {call});" for name, call in ways.items())
    boot = BOOT + "class Mailer { #[Async] function send(): void { step('in method'); } }"
    daemon = traced(code, {"async.workers": 1}, boot=boot)
    request = collector.request_of(daemon.get())
    collector.wait_for(1 + 3 * len(ways))
    for name in ways:
        [task] = collector.children(collector.named(name))
        assert task.name == ("task" if name in ("async", "thread") else "executor task")
        assert (task.trace, collector.children(task)) == (request.trace, [collector.named(f"in {name}")])


def test_overlapping_executor_tasks_never_mix(traced, collector, mode):
    code = """
    $work = fn ($name) => Executors::common()->submit(fn () => oxphp_apm_trace($name, function () use ($name) {
        gate($name);
        step("in $name");
    }));
    foreach ([$work('a'), $work('b')] as $each) $each->get();
    """
    daemon = traced(code, boot=BOOT)
    waiting = daemon.begin()
    daemon.reached("a")
    daemon.reached("b")
    for name in "ab":
        daemon.open(name)
        assert collector.named(name).id == collector.named(f"in {name}").parent
    tasks = collector.children(collector.request_of(waiting.response()))
    assert [[each.name for each in collector.children(task)] for task in tasks] == [["a"], ["b"]]


def test_a_tasks_exception_is_on_its_own_span(traced, collector):
    code = """
    try { oxphp_async_await(oxphp_async(fn () => throw new LogicException('far'))); } catch (Throwable) {}
    try { Executors::common()->submit(fn () => throw new LogicException('near'))->get(); } catch (Throwable) {}
    """
    assert collector.request_of(traced(code, {"async.workers": 1}, boot=BOOT).get()).status == "unset"
    assert [collector.named(name).description for name in ("task", "executor task")] == ["far", "near"]


def test_each_attempt_of_a_job_is_in_the_trace_that_pushed_it(collector, job_store, job_host):
    code = "function work() { if (Troupe\\Jobs\\Job::current()->attempts == 1) throw new Exception('again'); oxphp_apm_trace('work', fn () => 0); }"
    host = job_host(collector.settings | {"queues.default": {"attempts": 2, "backoff": "0"}}, code=code)
    request = collector.request_of(host.post("/", "queue()->push('work')"))
    collector.wait_for(5)
    [sent] = collector.children(request)
    first, second = sorted(collector.children(sent), key=lambda each: each["troupe.job.attempt"])
    assert (sent.name, sent.kind, sent["messaging.message.id"]) == ("send default", "producer", first["messaging.message.id"])
    assert (first.name, first.kind, first.description, second.status) == ("process default", "consumer", "again", "unset")
    assert collector.children(second) == [collector.named("work")]


def test_a_scripts_outermost_span_starts_a_trace(collector, idle_host):
    host = idle_host(collector.settings | {"tracing.batch_delay": "1h"})
    ran = host.command("run", host.script("oxphp_apm_trace('import', fn () => new PDO('sqlite::memory:'))"))
    assert ran.returncode == 0, ran.stderr
    connect, own = collector.spans
    assert (own.name, own.parent, collector.children(own)) == ("import", "", [connect])
