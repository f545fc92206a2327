"""Named Shared objects across requests and workers. tests/php/shared has the details of the API."""

import pytest

USE = r"use OxPHP\Shared\{Channel, Counter, Map, Registry};"


def test_workers_lose_no_update_to_a_named_map(app, mode):
    code = """
        $map = Registry::map('m', fn () => new Map());
        for ($i = 0; $i < 500; $i++) {
            do {
                $n = $map->get('n');
            } while (!$map->compareAndSet('n', $n, $n + 1));
        }
        echo $n + 1;
    """
    daemon = app(code, boot=USE, settings={"php.workers": 3})
    assert max(int(each.text) for each in daemon.get_all(["/"] * 12)) == 6000


@pytest.mark.parametrize(
    "end",
    [
        "eval('function strlen() {}');",
        "set_time_limit(1); while (true);",
        "Fiber::suspend();",
    ],
)
def test_a_factory_that_dies_leaves_its_key_free(app, mode, end, request):
    if "suspend" in end:
        request.getfixturevalue("no_leak_check")
    code = f"""
        if (isset($_GET['die'])) {{
            $fiber = new Fiber(fn () => Registry::counter('c', function () {{ {end} }}));
            $fiber->start();
            eval('function strlen() {{}}');
        }}
        echo Registry::counter('c', fn () => new Counter(7))->get();
    """
    daemon = app(code, boot=USE, settings={"php.workers": 1})
    assert daemon.get("/?die").status >= 500
    assert daemon.get("/").text == "7"


def test_a_named_channel_outlives_the_worker_that_made_it(app):
    daemon = app(
        """
        isset($_GET['die']) && eval('function strlen() {}');
        echo $GLOBALS['jobs']->recvTimeout(100)->status()->name;
        """,
        boot=USE + "$jobs = Registry::channel('jobs', fn () => new Channel(1));",
        settings={"php.workers": 1},
    )
    assert daemon.get("/?die").status == 500
    assert daemon.get("/").text == "Timeout"


def test_expired_keys_are_freed_unread(app):
    code = """
        $map = new Map();
        $empty = Registry::memoryUsage();
        $map->set('k', new Counter(), ttlMs: 5);
        while (Registry::memoryUsage() > $empty) {
            oxphp_usleep(1000);
        }
        echo Registry::count();
    """
    assert app(code, boot=USE).get("/").text == "1"


def test_a_waiter_for_a_factory_lets_its_thread_serve_others(app):
    daemon = app(
        """
        if (isset($_GET['n'])) {
            mark("asking{$_GET['n']}");
            echo Registry::counter('c', function () {
                gate('factory');
                return new Counter((int) $_GET['n']);
            })->get();
        }
        """,
        boot=USE,
    )
    first = daemon.begin("/?n=1")
    daemon.reached("factory")
    second = daemon.begin("/?n=2")
    daemon.reached("asking2")
    assert daemon.get("/").status == 200
    daemon.open("factory")
    assert [each.response().text for each in (first, second)] == ["1", "1"]


def test_a_fiber_left_suspended_in_a_factory_frees_the_key_with_the_request(app):
    daemon = app(
        r"""
        global $fiber;
        if (!$fiber) {
            $fiber = new Fiber(fn () => Registry::counter('c', fn () => new Counter(Fiber::suspend())));
            return $fiber->start();
        }
        echo Registry::counter('c', fn () => new Counter(7))->get();
        try {
            $fiber->resume(8);
        } catch (OxPHP\Shared\StaleHandleException) {
            echo Registry::counter('c', fn () => new Counter(9))->get();
        }
        """,
        boot=USE,
    )
    assert [daemon.get("/").text for _ in range(2)] == ["", "77"]
