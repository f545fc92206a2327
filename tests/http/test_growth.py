"""What a script can pile up is bounded, and a wait that could never end is refused."""

import pytest

BOOT = r"use Troupe\Concurrent\{CompletableFuture, Executors}; use OxPHP\Shared\{Counter, Once, Pool};"


@pytest.mark.parametrize("size", [0, 100_000])
def test_promises_that_are_never_awaited_count_against_the_memory_limit(app, size):
    daemon = app(
        f"""
        echo oxphp_async_await(oxphp_async(function () {{
            for ($n = 0; $n < ({size} ? 2000 : 20000); $n++) {{
                try {{
                    oxphp_async(fn () => str_repeat('x', {size}));
                }} catch (OxPHP\\Async\\AsyncException $refusal) {{
                    if (!str_contains($refusal->getMessage(), 'pool full')) return $refusal->getMessage();
                    oxphp_usleep(1000);
                    $n--;
                }}
            }}
        }}));
        """,
        settings={"async.workers": 1},
        ini={"memory_limit": "8M"},
    )
    assert daemon.get().text.endswith("have not been awaited hold more than memory_limit")


def test_promises_that_are_awaited_count_no_longer(app):
    daemon = app(
        """
        $kept = oxphp_async(fn () => 'kept');
        for ($n = 0; $n < 200; $n++) oxphp_async_await(oxphp_async(fn () => str_repeat('x', 100000)));
        echo oxphp_async_await($kept);
        """,
        settings={"async.workers": 1},
        ini={"memory_limit": "8M"},
    )
    assert daemon.get().text == "kept"


def test_a_hundred_thousand_sleeping_tasks_queue_and_stop_no_other_request(app, no_leak_check):
    daemon = app(
        """
        if ($_GET) return print(Executors::common()->submit(fn () => 'served')->get());
        [$open, $ended] = [new CompletableFuture(), new Counter()];
        $task = function () use ($open, $ended) { $open->get(); oxphp_usleep(1); $ended->add(); };
        for ($n = 0; $n < 100000; $n++) Executors::common()->execute($task);
        oxphp_usleep(1);
        echo Executors::common()->submit(fn () => 'ahead ')->get();
        gate('full');
        $open->complete(null);
        Executors::common()->awaitTermination();
        echo $ended->get();
        """,
        boot=BOOT,
    )
    waiting = daemon.begin()
    daemon.reached("full")
    assert daemon.get("/?other").text == "served"
    daemon.open("full")
    assert waiting.response().text == "ahead 100000"


@pytest.mark.parametrize("step", ["$pool->execute($nothing)", "$pending->whenComplete($nothing)"])
def test_queued_tasks_and_callbacks_count_against_the_memory_limit(app, step):
    daemon = app(
        f"""
        [$pool, $pending, $nothing] = [Executors::newFixedExecutor(1), new CompletableFuture(), fn () => null];
        for ($n = 0; $n < 1000000; $n++) {step};
        """,
        boot=BOOT,
        mode="classic",
        ini={"memory_limit": "8M"},
    )
    assert daemon.get().status == 500
    daemon.wait_for_log("Allowed memory size")


HOPELESS = {
    "forgotten": "$f = new CompletableFuture(); Executors::common()->execute('oxphp_usleep', 1); $f->get();",
    "own pool": "$p = Executors::newFixedExecutor(1); $p->submit(fn () => $p->submit('pi')->get())->get();",
}


@pytest.mark.parametrize("case", HOPELESS)
def test_a_wait_for_a_future_that_nobody_can_complete_throws(app, case):
    code = f"try {{ {HOPELESS[case]} }} catch (Exception $e) {{ echo ($e->getPrevious() ?? $e)::class; }}"
    assert app(code, boot=BOOT, mode="classic").get().text == r"OxPHP\Shared\DeadlockException"


def test_a_task_that_waits_for_a_forgotten_future_does_not_hold_the_thread(app):
    daemon = app(
        "$f = new CompletableFuture(); Executors::common()->execute($f->get(...));", boot=BOOT, mode="classic"
    )
    daemon.get()
    daemon.wait_for_log("Nobody can complete this future")


@pytest.mark.parametrize("place", ["callback", "factory"])
def test_a_fiber_left_suspended_in_a_pool_gives_up_its_slot_with_the_request(app, place):
    daemon = app(
        f"""
        global $pool, $fiber;
        if (!$fiber) {{
            $fiber = new Fiber(fn () => $pool->with(fn () => Fiber::suspend()));
            return $fiber->start();
        }}
        echo $pool->withTimeout(fn ($resource) => $resource->number, 5000);
        try {{
            $fiber->resume();
        }} catch (OxPHP\\Shared\\StaleHandleException) {{
            echo ' stale ', $pool->stats()->size();
        }}
        """,
        boot=BOOT
        + f"""
        $made = new Counter();
        $pool = new Pool(static function () use ($made) {{
            $made->add();
            $made->get() === 1 && '{place}' === 'factory' && Fiber::suspend();
            return (object) ['number' => $made->get()];
        }}, maxSize: 1);
        """,
    )
    assert [daemon.get().text for _ in range(2)] == ["", "2 stale 1"]


def test_a_fiber_left_suspended_in_a_once_lets_the_next_factory_run(app):
    daemon = app(
        """
        global $once, $fiber;
        if ($fiber) return print($once->getOrInit(fn () => 'second'));
        $fiber = new Fiber(fn () => $once->getOrInit(fn () => Fiber::suspend()));
        $fiber->start();
        """,
        boot=BOOT + "$once = new Once();",
    )
    assert [daemon.get().text for _ in range(2)] == ["", "second"]
