"""The four awaits, cancellation and the limits of the pool, in both modes and on three engines.

Order is forced with channels: a task that has called `park` has started, and waits until it is
cancelled or `$go` is closed.
"""

import pytest

BOOT = r"""
use OxPHP\Async\{AggregateAsyncException, AsyncException, TimeoutException};
use OxPHP\Shared\Channel;

/** Dispatches a task, and returns once it waits for `$go`. It reports its end to `$ended`. */
function park(Channel $go, mixed $result, ?Channel $ended = null): int {
    $started = new Channel(1);
    $id = oxphp_async(function () use ($go, $result, $ended, $started) {
        try {
            $started->send(true);
            $go->recv();
            return $result;
        } catch (AsyncException $cancellation) {
            $ended?->send("$result: " . $cancellation->getMessage());
            throw $cancellation;
        }
    });
    $started->recv();
    return $id;
}

function fails(string $message): int {
    return oxphp_async(fn () => throw new RuntimeException($message));
}

/** What the call throws, as "Class: message". */
function thrown(Closure $call): string {
    try {
        $call();
    } catch (Throwable $error) {
        return (new ReflectionClass($error))->getShortName() . ': ' . $error->getMessage();
    }
    return 'nothing';
}
"""


@pytest.fixture
def start(app, mode, engine):
    def start(code, workers=1, settings=None, **options):
        body = f"echo json_encode((function () {{ {code} }})());"
        return app(body, boot=BOOT, settings={"async.workers": workers, **(settings or {})}, **options)

    return start


@pytest.fixture
def result(start):
    """What `code` returns. Afterwards, every slot must have come back."""

    def result(code, **options):
        daemon = start(code, **options)
        answer = daemon.get("/").json()
        daemon.wait_for_metric("oxphp_async_tasks_in_flight", 0)
        return answer

    return result


def test_await_gives_results_and_all_keys_them_by_id(result):
    assert result(
        """
        $key = 'k'; $ids = [1, 2, 3];
        $captured = oxphp_async(function () use ($key, $ids) { return $key . count($ids); });
        $read = oxphp_async(function (string $url) { return file_get_contents($url); }, 'data:,text');
        $go = new Channel(1);
        $slow = park($go, 'slow');
        $fast = oxphp_async(fn (int $a, int $b) => $go->close() ? $a - $b : 0, b: 1, a: 3);
        $all = oxphp_async_await_all([$slow, $fast, $slow], 60.0);
        return [oxphp_async_await($captured), oxphp_async_await($read, 60.0),
            $all === [$slow => 'slow', $fast => 2], oxphp_async_await_all([])];
        """
    ) == ["k3", "text", True, []]


def test_a_failure_keeps_what_was_thrown(result):
    assert result(
        """
        function deep() { throw new DomainException("no\\0luck", 42); } $line = __LINE__;
        try {
            oxphp_async_await(oxphp_async(fn () => deep()));
        } catch (AsyncException $e) {
            return [$e->getMessage(), $e->getCode(), $e->getOriginalClass(), $e->getOriginalMessage(),
                $e->getOriginalFile() === __FILE__, $e->getOriginalLine() === $line,
                str_contains($e->getOriginalTrace(), 'deep()')];
        }
        """
    ) == ["Async task failed: [DomainException] no\0luck", 42, "DomainException", "no\0luck", *[True] * 3]


def test_all_stops_at_the_first_failure_in_order_and_cancels_the_rest(result):
    assert result(
        """
        [$go, $ended] = [new Channel(1), new Channel(1)];
        $later = fails('later');
        $parked = park($go, 'parked', $ended);
        return [thrown(fn () => oxphp_async_await_all([fails('first'), $parked, $later])),
            $ended->recv()->value(), thrown(fn () => oxphp_async_await($parked)) ===
            "AsyncException: oxphp_async_await(): unknown or already-awaited promise id $parked"];
        """
    ) == [
        "AsyncException: Async task failed: [RuntimeException] first",
        "parked: Async task cancelled",
        True,
    ]


def test_race_takes_the_first_to_settle_and_leaves_the_losers(result):
    assert result(
        """
        $go = new Channel(1);
        $slow = park($go, 'slow');
        $fast = oxphp_async(fn () => 'fast');
        $won = oxphp_async_await_race([$slow, $fast], 60.0) === ['id' => $fast, 'value' => 'fast'];
        $lost = thrown(fn () => oxphp_async_await_race([$slow, fails('boom')]));
        $go->close();
        return [$won, $lost, oxphp_async_await($slow)];
        """
    ) == [True, "AsyncException: Async task failed: [RuntimeException] boom", "slow"]


def test_any_passes_over_failures_and_consumes_them(result):
    assert result(
        """
        $go = new Channel(1);
        [$slow, $bad, $good] = [park($go, 'slow'), fails('bad'), oxphp_async(fn () => 'good')];
        $won = oxphp_async_await_any([$slow, $good, $bad]) === ['id' => $good, 'value' => 'good'];
        $go->close();
        return [$won, oxphp_async_await($slow),
            str_contains(thrown(fn () => oxphp_async_await($bad)), 'already-awaited')];
        """
    ) == [True, "slow", True]


def test_any_lists_every_failure(result):
    assert result(
        """
        [$b, $a] = [fails('b'), fails('a')];
        try {
            oxphp_async_await_any(['x' => $a, 'y' => $b]);
        } catch (AggregateAsyncException $e) {
            $words = fn (array $errors) => array_map(fn ($each) => $each->getOriginalMessage(), $errors);
            return [$words($e->getErrors()), $words($e->getErrorMap()) === [$a => 'a', $b => 'b'],
                $e->getPromiseIds() === [$a, $b], $e instanceof AsyncException];
        }
        """
    ) == [["a", "b"], True, True, True]


def test_a_timeout_cancels_every_promise_of_the_call(result):
    assert result(
        """
        [$go, $ended] = [new Channel(1), new Channel(1)];
        $seen = [];
        foreach (['', '_all', '_race', '_any'] as $form) {
            $id = park($go, 'task', $ended);
            $bad = $form === '_any' ? [fails('bad')] : [];
            oxphp_async_await(oxphp_async(fn () => 'the failure came first'));
            try {
                "oxphp_async_await$form"($form ? [$id, ...$bad] : $id, 0.001);
            } catch (TimeoutException $e) {
                $seen[] = [str_replace($id, 'N', $e->getMessage()), $ended->recv()->value(),
                    array_keys($e->getPartialErrors()) === $bad,
                    $e->getCancelledPromiseIds() === ($bad ? [$id] : []),
                    str_contains(thrown(fn () => oxphp_async_await($id)), 'already-awaited')];
            }
        }
        return $seen;
        """
    ) == [
        [message, "task: Async task cancelled", True, True, True]
        for message in [
            "oxphp_async_await(): promise N timed out",
            "oxphp_async_await_all(): promise N timed out",
            "oxphp_async_await_race(): all promises timed out",
            "oxphp_async_await_any(): all promises timed out",
        ]
    ]


def test_odd_timeouts_mean_none_and_bad_lists_change_nothing(result):
    assert result(
        """
        $seen = [];
        foreach ([null, 0, -1, NAN, INF, 2e9] as $timeout) {
            $seen[] = oxphp_async_await(oxphp_async(fn () => oxphp_usleep(2000) ?? 1), $timeout);
        }
        $id = oxphp_async(fn () => 'kept');
        return [array_sum($seen), thrown(fn () => oxphp_async_await_race([])),
            thrown(fn () => oxphp_async_await_any([$id, -5])),
            thrown(fn () => oxphp_async_await_all([$id, '1'])), oxphp_async_await($id)];
        """
    ) == [
        6,
        "AsyncException: oxphp_async_await_race(): promise_ids array must not be empty",
        "AsyncException: oxphp_async_await_any(): unknown or already-awaited promise id -5",
        "TypeError: oxphp_async_await_all(): Argument #1 ($promise_ids) must contain only integers, "
        "string given",
        "kept",
    ]


def test_tasks_nest_and_fan_out_on_one_worker(result):
    assert result(
        """
        function tree(int $depth): int {
            $branch = fn () => oxphp_async(fn () => tree($depth - 1));
            return $depth ? array_sum(oxphp_async_await_all([$branch(), $branch()])) : 1;
        }
        return oxphp_async_await(oxphp_async(fn () => [
            oxphp_async_await(oxphp_async(fn () => 21)) * 2,
            oxphp_async_await_race([oxphp_async(fn () => 'race')])['value'],
            oxphp_async_await_any([fails('x'), oxphp_async(fn () => 'any')])['value'],
            tree(5),
        ]));
        """
    ) == [42, "race", "any", 32]


@pytest.mark.parametrize(
    "work", ["oxphp_sleep(1000);", "for ($i = 0;; $i++);", "oxphp_async_await(park(new Channel(1), 'x'));"],
    ids=["sleep", "spin", "await"],
)
def test_a_cancelled_task_unwinds_and_its_neighbour_is_spared(result, work):
    assert result(
        """
        [$go, $events] = [new Channel(1), new Channel(4)];
        $neighbour = park($go, 'spared');
        $id = oxphp_async(function () use ($events) {
            try {
                $events->trySend('started');
                %s
            } finally {
                oxphp_usleep(1);
                $events->send('finally');
            }
        });
        $events->recv();
        thrown(fn () => oxphp_async_await($id, 0.02));
        $seen = $events->recv()->value();
        $go->close();
        return [$seen, oxphp_async_await($neighbour)];
        """
        % work
    ) == ["finally", "spared"]


def test_cancellation_reaches_children_and_skips_what_is_queued(result):
    assert result(
        """
        [$go, $ended, $ready] = [new Channel(1), new Channel(4), new Channel(1)];
        $parent = oxphp_async(function () use ($go, $ended, $ready) {
            park($go, 'child', $ended);
            $ready->trySend(true);
            for (;;);
        });
        $ready->recv();
        $queued = oxphp_async(fn () => $ended->send('the queued task ran'));
        thrown(fn () => oxphp_async_await($queued, 0.001));
        thrown(fn () => oxphp_async_await($parent, 0.001));
        $first = $ended->recv()->value();
        oxphp_async_await(oxphp_async(fn () => null));
        return [$first, count($ended)];
        """
    ) == ["child: Async task cancelled", 0]


def test_the_end_of_a_request_cancels_what_it_left(start):
    daemon = start(
        """
        $started = new Channel(2);
        foreach (['polite', 'stubborn'] as $kind) {
            oxphp_async(function () use ($started, $kind) {
                try {
                    $started->send(true);
                    oxphp_sleep(1000);
                } finally {
                    $kind === 'polite' ? mark($kind) : gate($kind);
                }
            });
            $started->recv();
        }
        fails('unheard');
        return oxphp_async_await(oxphp_async(fn () => print 'dropped'));
        """
    )
    assert daemon.get("/").json() == 1
    daemon.reached("polite")
    daemon.wait_for_log(r"nobody awaited it: \[RuntimeException\] unheard")
    daemon.wait_for_metric("oxphp_async_tasks_stranded_total", 1)
    daemon.open("stubborn")
    daemon.wait_for_metric("oxphp_async_tasks_in_flight", 0)
    counts = {name.removeprefix("oxphp_async_"): n for name, n in daemon.metrics().items()}
    assert [
        counts[f"tasks_{name}_total"]
        for name in ["dispatched", "completed", "failed", "cancelled", "stranded", "rejected"]
    ] == [4, 1, 1, 2, 1, 0]
    assert counts["output_discarded_bytes_total"] == len("dropped")


@pytest.mark.parametrize(
    "death, message",
    [
        ("exit(3);", "[exit] The task called exit()"),
        ("eval('class A {} class A {}');", "[Fatal error] Cannot redeclare class A"),
        ("for ($all = [];;) { $all[] = str_repeat('x', 99999); }", "[Fatal error] Allowed memory"),
        ("str_repeat('x', 1 << 40);", "[Fatal error] Allowed memory"),
        ("$f = function () use (&$f) { $f(); }; $f();", "[Fatal error] Allowed memory"),
        ("return new stdClass();", "[TypeError] The task's result cannot cross threads"),
    ],
    ids=["exit", "fatal", "memory", "one-allocation", "recursion", "object"],
)
def test_a_task_dies_alone(result, death, message):
    *deaths, neighbour, later = result(
        """
        $go = new Channel(1);
        $neighbour = park($go, 'neighbour');
        $die = fn () => thrown(fn () => oxphp_async_await(oxphp_async(function () { %s })));
        $deaths = [$die(), $die()];
        $go->close();
        return [...$deaths, oxphp_async_await($neighbour), oxphp_async_await(oxphp_async(fn () => 'later'))];
        """
        % death,
        ini={"memory_limit": "32M"},
    )
    assert all(each.startswith("AsyncException: Async task failed: " + message) for each in deaths)
    assert (neighbour, later) == ("neighbour", "later")


def test_a_task_is_no_script(result):
    assert result(
        """
        $calls = new Channel(4);
        oxphp_async_await(oxphp_async(function () use ($calls) {
            register_shutdown_function(fn () => $calls->send('shutdown'));
            set_error_handler(fn () => $calls->send('handler'));
            ini_set('precision', '3');
        }));
        return [oxphp_async_await(oxphp_async(fn () => [@$nothing, ini_get('precision'), $_GET,
            set_time_limit(7), ini_get('max_execution_time')])), count($calls)];
        """
    ) == [[None, "14", [], True, "7"], 0]


FULL = "AsyncException: Failed to dispatch async task (pool full)"


def test_the_cap_on_tasks_in_flight_rejects_at_once(start):
    daemon = start(
        """
        $go = new Channel(1);
        $parked = array_map(fn ($n) => park($go, $n), range(1, 4));
        $refused = thrown(fn () => oxphp_async(fn () => 1));
        $go->close();
        return [$refused, array_sum(oxphp_async_await_all($parked))];
        """,
        workers=2,
        settings={"async.max_fibers": 2},
    )
    assert [daemon.get("/").json() for _ in range(3)] == [[FULL, 10]] * 3
    metrics = daemon.metrics()
    assert metrics["oxphp_async_tasks_rejected_total"] == 3
    assert metrics["oxphp_async_tasks_in_flight_limit"] == 4
    config = daemon.internal("/config").json()
    names = ["workers", "max_fibers", "queue_capacity", "in_flight_cap"]
    assert [config[f"async_{name}"] for name in names] == [2, 2, 128, 4]


def test_a_full_queue_rejects_at_once(result):
    assert result(
        """
        [$started, $go] = [new Channel(1), new Channel(1)];
        $busy = oxphp_async(function () use ($started, $go) {
            for ($started->trySend(true); !$go->isClosed(););
            return 1;
        });
        $started->recv();
        $queued = [oxphp_async(fn () => 2), oxphp_async(fn () => 3)];
        $refused = thrown(fn () => oxphp_async(fn () => 4));
        $go->close();
        return [$refused, array_sum(oxphp_async_await_all([$busy, ...$queued]))];
        """,
        settings={"async.queue_capacity": 2},
    ) == [FULL, 6]


def test_a_disabled_pool_says_so(result):
    assert result(
        """
        return array_unique([thrown(fn () => oxphp_async(fn () => 1)), thrown(fn () => oxphp_async_await(1)),
            ...array_map(fn ($form) => thrown(fn () => "oxphp_async_await_$form"([1])), ['all', 'race', 'any'])]);
        """,
        workers=0,
    ) == ["AsyncException: Async pool is disabled. Set ASYNC_WORKERS > 0 to enable."]


def test_a_million_tasks_leave_nothing_behind(app, frees_at_once):
    daemon = app(
        r"""
        $right = 0;
        for ($wave = 0; $wave < 2500; $wave++) {
            $good = array_map(fn ($n) => oxphp_async(fn () => [$n, "task $n"]), range(1, 18));
            $bad = [fails('bad'), oxphp_async(fn () => oxphp_sleep(1000))];
            $right += count(oxphp_async_await_all($good));
            $right += str_ends_with(thrown(fn () => oxphp_async_await_all($bad)), 'bad') ? 2 : 0;
        }
        echo json_encode([$right, memory_get_usage(), oxphp_async_await(oxphp_async(fn () => memory_get_usage()))]);
        """,
        boot=BOOT,
        settings={"async.workers": 1},
    )
    rounds = [(*daemon.get("/").json(), daemon.memory()) for _ in range(20)]
    right, request_heap, task_heap, resident = zip(*rounds)
    assert sum(right) == 1_000_000
    assert request_heap[-1] - request_heap[4] < 10_000
    assert task_heap[-1] - task_heap[4] < 100_000
    assert resident[-1] - resident[4] < 8 << 20
    daemon.wait_for_metric("oxphp_async_tasks_in_flight", 0)
    metrics = daemon.metrics()
    assert metrics["oxphp_async_tasks_failed_total"] == 50_000
    assert metrics["oxphp_async_tasks_cancelled_total"] == 50_000
