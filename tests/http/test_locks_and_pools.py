"""Locks and pools across requests and workers. tests/php/shared has the details of the API."""

import pytest

DEATHS = {
    "fatal": ("eval('function strlen() {}');", 500),
    "time limit": ("set_time_limit(1); while (true);", 504),
}


@pytest.mark.parametrize("death", DEATHS)
def test_a_request_that_dies_inside_leaves_nothing_held(app, mode, death):
    code, status = DEATHS[death]
    daemon = app(
        rf"""
        $mutex = Registry::mutex('mutex', fn () => new Mutex('before'));
        $once = Registry::once('once', fn () => new Once(Once\FailureMode::Poison));
        if (isset($_GET['die'])) {{
            $mutex->withLock(function (&$value) use ($once) {{
                $value = 'after';
                $once->getOrInit(function () {{ {code} }});
            }});
        }}
        echo $mutex->withLock(fn ($value) => $value), ' ', $once->getOrInit(fn () => 'again');
        """,
        boot=r"use OxPHP\Shared\{Mutex, Once, Registry};",
    )
    assert daemon.get("/?die").status == status
    assert daemon.get("/").text == "before again"


def test_a_fiber_left_suspended_gives_up_its_lock_with_the_request(app):
    daemon = app(
        r"""
        global $mutex, $fiber;
        if (!$fiber) {
            $fiber = new Fiber(fn () => $mutex->withLock(fn (&$value) => $value = Fiber::suspend()));
            return $fiber->start();
        }
        try {
            $fiber->resume('late');
        } catch (OxPHP\Shared\StaleHandleException) {
            echo $mutex->withLock(fn ($value) => $value);
        }
        """,
        boot=r"$mutex = new OxPHP\Shared\Mutex('before');",
        settings={"php.workers": 1},
    )
    assert [daemon.get("/").text for _ in range(2)] == ["", "before"]


POOL = r"""
use OxPHP\Shared\{Counter, Pool, Registry};
$alive = Registry::counter('alive', fn () => new Counter());
$pool = Registry::pool('pool', fn () => new Pool(
    fn () => (object) ['alive' => $alive->add(), 'worker' => oxphp_worker_id()],
    fn () => $alive->add(-1),
    maxSize: 1,
));
"""


def test_workers_share_one_limit_and_make_their_own_resources(app, engine):
    daemon = app(
        """
        $GLOBALS['pool']->with(function ($resource) {
            gate($_GET['name']);
            echo json_encode([$resource->alive, $resource->worker, oxphp_worker_id()]);
        });
        """,
        boot=POOL,
        settings={"php.workers": 2, "php.max_fibers": 1},
    )
    first = daemon.begin("/?name=first")
    daemon.reached("first")
    second = daemon.begin("/?name=second")
    daemon.wait_until(
        lambda: any("pool_waiting" in name and n == 1 for name, n in daemon.metrics().items()),
        "a waiter",
    )
    daemon.open("first")
    daemon.open("second")
    assert sorted(each.response().json() for each in (first, second)) == [[1, 0, 0], [1, 1, 1]]


def test_a_replaced_worker_gives_its_slots_back(app):
    daemon = app(
        """
        $handle = $GLOBALS['pool']->acquire();
        if (isset($_GET['die'])) {
            eval('function strlen() {}');
        }
        echo $GLOBALS['pool']->stats()->size();
        """,
        boot=POOL,
        settings={"php.workers": 1},
    )
    assert daemon.get("/?die").status == 500
    assert daemon.get("/").text == "1"


def test_a_named_pool_takes_new_callbacks_once_its_creator_is_gone(app):
    daemon = app(
        r"""
        if (isset($_GET['die'])) {
            eval('function strlen() {}');
        }
        $local = new stdClass();
        $pool = OxPHP\Shared\Registry::pool('pool', fn () => new OxPHP\Shared\Pool(fn () => $local));
        try {
            echo $pool->with(fn () => $pool->id());
        } catch (Error) {
            echo 'its creator is still draining';
        }
        """,
        settings={"php.workers": 1},
    )
    before = daemon.get("/").text
    assert before.isdigit()
    assert daemon.get("/?die").status == 500
    daemon.wait_until(lambda: daemon.get("/").text == before, "the same pool, working again")


def test_a_classic_request_keeps_its_pool_to_itself(app):
    daemon = app(
        r"""
        $make = fn () => new Pool(fn () => new stdClass());
        $map = Registry::map('map', fn () => new Map());
        $map->setIfAbsent('pool', $make());
        foreach ([
            fn () => $map->get('pool')->with(fn () => 'used'),
            fn () => Registry::pool('pool', $make),
            fn () => Registry::global('pool', $make),
        ] as $call) {
            try {
                echo $call(), ' ';
            } catch (Exception $thrown) {
                echo (new ReflectionClass($thrown))->getShortName(), ' ';
            }
        }
        """,
        boot=r"use OxPHP\Shared\{Map, Pool, Registry};",
        mode="classic",
    )
    assert daemon.get("/").text == "used SharedException SharedException "
    assert daemon.get("/").text == "ClosedException SharedException SharedException "


HOLDERS = {
    "registry": "Registry::counter('c', fn () => new Counter($inside()))->get()",
    "once": r"Registry::once('o', fn () => new Once(Once\FailureMode::Poison))->getOrInit($inside)",
    "mutex": "Registry::mutex('m', fn () => new Mutex())->withLock($inside)",
}


@pytest.mark.parametrize("holder", HOLDERS)
@pytest.mark.parametrize("stall", ["oxphp_sleep(1000);", "while (true);"])
def test_a_task_cancelled_inside_hands_over_to_the_waiter(app, mode, holder, stall):
    daemon = app(
        f"""
        $task = oxphp_async(fn () => hold(function () {{ mark('inside'); {stall} }}));
        gate('cancel');
        $waiter = oxphp_async(fn () => hold(fn () => 7));
        try {{
            oxphp_async_await($task, 0.05);
        }} catch (OxPHP\\Async\\TimeoutException) {{
            echo oxphp_async_await($waiter);
        }}
        """,
        boot=rf"""
        use OxPHP\Shared\{{Counter, Mutex, Once, Registry}};
        function hold($inside) {{ return {HOLDERS[holder]}; }}
        """,
        settings={"async.workers": 2},
    )
    request = daemon.begin("/")
    daemon.reached("inside")
    daemon.open("cancel")
    assert request.response().text == "7"


def test_a_factory_runs_on_a_worker_that_never_included_its_file(app, engine):
    daemon = app(
        r"""
        $pool = OxPHP\Shared\Registry::pool('pool', fn () => require __DIR__ . '/pool.php');
        $pool->with(function ($resource) {
            gate($_GET['name']);
            echo json_encode([$resource->worker === oxphp_worker_id(), count(preg_grep('/pool.php/', get_included_files()))]);
        });
        """,
        files={
            "pool.php": r"""<?php
            final class Link { public function __construct(public int $worker) {} }
            function connect() { return new Link(oxphp_worker_id()); }
            return new OxPHP\Shared\Pool(static fn () => connect());
            """
        },
        settings={"php.workers": 2, "php.max_fibers": 1},
    )
    requests = []
    for name in ("first", "second"):
        requests.append(daemon.begin(f"/?name={name}"))
        daemon.reached(name)
    daemon.open("first")
    daemon.open("second")
    assert [each.response().json() for each in requests] == [[True, 1], [True, 0]]
