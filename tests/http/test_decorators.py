"""Decorators and #[Trace] in a served application. tests/php/decorators has the language's side."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

COUNTED = r"""
use OxPHP\Decorator\{AttributeInterface, Context, RejectedException};

#[Attribute] final class Counted implements AttributeInterface {
    private int $calls = 0;
    public function before(Context $ctx): void { echo ++$this->calls; }
    public function after(Context $ctx): void { echo '<', $ctx->getResult(); }
}
#[Attribute] final class Noted implements AttributeInterface {
    public function before(Context $ctx): void {}
    public function after(Context $ctx): void { mark('after-' . ($ctx->hasResult() ? 'result' : 'none')); }
}
#[Attribute] final class Refused implements AttributeInterface {
    public function before(Context $ctx): void { throw new RejectedException("no $ctx->target"); }
    public function after(Context $ctx): void {}
}
array_map(oxphp_register_decorator(...), [Counted::class, Noted::class, Refused::class]);

#[Counted] function counted(string $name = ''): string { $name && gate($name); return $name; }
#[Refused] function refused(): string { return 'body'; }
"""


@pytest.fixture
def sink():
    """A collector that only keeps the bytes."""
    received = bytearray()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            received.extend(self.rfile.read(int(self.headers["Content-Length"])))
            self.send_response(200)
            self.send_header("Content-Length", "0")
            self.end_headers()

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield f"http://127.0.0.1:{server.server_port}", received
        server.shutdown()


def test_each_request_has_its_own_instance(app, mode):
    daemon = app("counted(); counted();", boot=COUNTED)
    assert [daemon.get().text for _ in range(2)] == ["1<2<"] * 2


def test_overlapping_requests_do_not_mix(app):
    daemon = app("counted($_GET['n']); counted();", boot=COUNTED)
    waiting = {name: daemon.begin(f"/?n={name}") for name in "ab"}
    for name in waiting:
        daemon.reached(name)
    for name, connection in waiting.items():
        daemon.open(name)
        assert connection.response().text == f"1<{name}2<"


def test_a_decorator_may_wait_while_an_exception_is_pending(app):
    daemon = app(
        "try { fails(); } catch (Exception $e) { echo $e->getMessage(); }",
        boot=COUNTED
        + """
        #[Attribute] final class Slow implements AttributeInterface {
            public function before(Context $ctx): void { gate("before-$_GET[n]"); }
            public function after(Context $ctx): void { gate("after-$_GET[n]"); }
        }
        oxphp_register_decorator(Slow::class);
        #[Slow] function fails(): never { throw new Exception($_GET['n']); }
        """,
    )
    waiting = {name: daemon.begin(f"/?n={name}") for name in "ab"}
    for step in ("before", "after"):
        for name in waiting:
            daemon.reached(f"{step}-{name}")
        for name in waiting:
            daemon.open(f"{step}-{name}")
    assert [each.response().text for each in waiting.values()] == ["a", "b"]


@pytest.mark.parametrize(
    "ending", ["exit;", "str_repeat('x', 1 << 30);", "set_time_limit(1); while (true);"], ids=["exit", "fatal", "time"]
)
def test_a_request_that_ends_inside_a_call_skips_after(app, mode, ending):
    daemon = app(
        "isset($_GET['end']) ? ends() : counted();",
        boot=COUNTED + f"#[Noted] function ends(): void {{ {ending} }}",
        ini={"memory_limit": "64M"},
    )
    assert daemon.get("/?end").status // 100 == (2 if ending == "exit;" else 5)
    assert daemon.get().text == "1<"
    assert not daemon.has_reached("after-none") and not daemon.has_reached("after-result")


def test_a_task_is_decorated(app, mode):
    daemon = app(
        """
        foreach ([fn (): string => refused(), #[Refused] fn (): string => 'body'] as $task) {
            try { echo oxphp_async_await(oxphp_async($task)); } catch (Throwable $e) { echo $e->getMessage(), "\\n"; }
        }
        """,
        boot=COUNTED,
        settings={"async.workers": 1},
    )
    text = daemon.get().text
    assert "no refused" in text and "no {closure" in text


def test_after_runs_when_a_task_is_cancelled(app):
    daemon = app(
        "oxphp_async(fn () => waits()); gate('request');",
        boot=COUNTED + "#[Noted] function waits(): void { gate('task'); }",
        settings={"async.workers": 1},
    )
    connection = daemon.begin()
    daemon.reached("task")
    daemon.open("request")
    connection.response()
    daemon.reached("after-none")


def test_an_async_method_is_decorated_once_where_its_body_runs(app, mode):
    daemon = app(
        "$future = (new Mailer())->send(); echo 'sent '; $future->get();",
        boot=COUNTED
        + r"""
        use Troupe\Concurrent\{Async, CompletableFuture, Future};
        #[Attribute] final class Once implements AttributeInterface {
            public function before(Context $ctx): void { file_put_contents(getenv('GATES') . '/calls', 'x', FILE_APPEND); }
            public function after(Context $ctx): void {}
        }
        oxphp_register_decorator(Once::class);
        class Mailer {
            #[Async, Once] public function send(): Future { return CompletableFuture::completedFuture(1); }
        }
        """,
    )
    assert daemon.get().text == "sent "
    assert (daemon.home / "gates/calls").read_text() == "x"


def test_a_job_is_decorated(job_host):
    host = job_host(code=COUNTED + "#[Noted] function work(): int { return 1; }")
    host.push("work")
    host.reached("after-result")


TRACED = r"""
use OxPHP\Apm\Trace;
#[Trace('named-span')] function inner(): string { return oxphp_apm_span_id(); }
#[Trace] function down(int $n): int { return $n > 1 ? down($n - 1) + 1 : 1; }
final class Shop { #[Trace] public function pay(): never { throw new DomainException('declined-card'); } }
"""
TRACED_REQUEST = """
$outer = oxphp_apm_span_id();
try { (new Shop())->pay(); } catch (DomainException) {}
echo json_encode([inner() !== $outer, oxphp_apm_span_id() === $outer, down(300)]);
"""


def test_trace_makes_a_span_of_each_call(sink, app, mode):
    endpoint, received = sink
    daemon = app(TRACED_REQUEST, boot=TRACED, settings={"tracing.endpoint": endpoint, "tracing.batch_delay": "5ms"})
    assert daemon.get().text == "[true,true,300]"
    names = (b"named-span", b"Shop::pay", b"declined-card")
    daemon.wait_until(lambda: all(name in received for name in names), "the spans")


def test_trace_does_nothing_while_tracing_is_off(app):
    assert app(TRACED_REQUEST, boot=TRACED).get().text == "[false,true,300]"
