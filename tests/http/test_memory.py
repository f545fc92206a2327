"""`memory_limit`, which is 128M by default, bounds each request and task by itself."""

import pytest

HOLD = """
    function hold(int $megabytes, string $shape): mixed {
        if ($shape === 'whole') {
            return str_repeat('x', $megabytes << 20);
        }
        for ($pieces = []; count($pieces) < $megabytes << 10;) {
            $pieces[] = str_pad((string) count($pieces), 990);
        }
        return $pieces;
    }
    function work(array $asked): string {
        isset($asked['limit']) && ini_set('memory_limit', $asked['limit']);
        $first = hold((int) $asked['first'], $asked['shape'] ?? 'whole');
        isset($asked['gate']) && gate($asked['gate']);
        $second = hold((int) ($asked['second'] ?? 0), $asked['shape'] ?? 'whole');
        return isset($first[0], $second) ? 'done' : 'lost';
    }
"""
RUNNERS = {
    "request": "work($_GET)",
    "task": "oxphp_async_await(oxphp_async(work(...), $_GET))",
    "executor": "Troupe\\Concurrent\\Executors::common()->submit(work(...), $_GET)->get()",
}


@pytest.fixture(params=RUNNERS.values(), ids=RUNNERS)
def daemon(request, app):
    return app(f"echo {request.param};", boot=HOLD, settings={"async.workers": 1})


def park(daemon, query, name):
    client = daemon.begin(f"/?{query}&gate={name}")
    daemon.reached(name)
    return client


@pytest.mark.parametrize("shape", ["whole", "pieces"])
def test_only_the_one_that_holds_too_much_fails(daemon, shape):
    modest = {name: park(daemon, f"first=70&second=10&shape={shape}", name) for name in "ab"}
    greedy = park(daemon, f"first=80&second=80&shape={shape}", "greedy")
    daemon.open("greedy")
    assert greedy.response().status == 500
    daemon.wait_for_log("Allowed memory size of 134217728 bytes exhausted")
    for name, client in modest.items():
        daemon.open(name)
        assert client.response().text == "done"


def test_room_that_an_earlier_one_left_raises_no_limit(daemon):
    assert daemon.get("/?first=110&shape=pieces").text == "done"
    assert daemon.get("/?first=160&shape=pieces").status == 500


def test_a_raised_limit_is_its_own(daemon):
    large = park(daemon, "limit=512M&first=200&second=100", "large")
    assert daemon.get("/?first=100").text == "done"
    assert daemon.get("/?first=160").status == 500
    daemon.open("large")
    assert large.response().text == "done"
    assert daemon.get("/?first=160").status == 500


def test_a_lowered_limit_is_its_own(daemon):
    large = park(daemon, "first=100&second=10", "large")
    assert daemon.get("/?limit=16M&first=8").text == "done"
    assert daemon.get("/?limit=16M&first=24").status == 500
    daemon.open("large")
    assert large.response().text == "done"


def test_a_request_and_its_executor_tasks_have_one_limit(app, mode):
    daemon = app(
        "for ($n = 0; $n < $_GET['n']; $n++) $all[] = Troupe\\Concurrent\\Executors::common()->submit(hold(...), 50, 'whole')->get();",
        boot=HOLD,
    )
    assert [daemon.get(f"/?n={n}").status for n in (2, 3)] == [200, 500]


def test_an_executor_task_has_the_limit_that_its_request_set(app, mode):
    daemon = app(
        """
        ini_set('memory_limit', '512M');
        $held = hold(200, 'whole');
        echo strlen(Troupe\\Concurrent\\Executors::common()->submit(hold(...), 100, 'whole')->get()) + strlen($held) >> 20;
        """,
        boot=HOLD,
    )
    assert daemon.get().text == "300"


def test_a_request_is_not_charged_for_what_others_have_freed(app):
    daemon = app(
        """
        if (isset($_GET['first'])) return print(work($_GET));
        for ($round = 0; $_GET && $round < 20; $round++) {
            $GLOBALS['passed'] = hold(20, 'whole');
            gate("round$round");
        }
        $GLOBALS['passed'] = null;
        """,
        boot=HOLD,
    )
    neighbours = {name: park(daemon, "first=70", name) for name in "ab"}
    producer = daemon.begin("/?produce")
    for number in range(20):
        daemon.reached(f"round{number}")
        daemon.get()
        daemon.open(f"round{number}")
    assert producer.response().status == 200
    for name, client in neighbours.items():
        daemon.open(name)
        assert client.response().text == "done"


@pytest.mark.parametrize("runner", RUNNERS.values(), ids=RUNNERS)
def test_neighbours_of_one_that_fails_have_all_the_time_they_need(app, runner):
    daemon = app(f"echo {runner};", boot=HOLD, settings={"async.workers": 1, "php.drain_timeout": "0s"})
    neighbour = park(daemon, "first=1", "neighbour")
    assert daemon.get("/?first=160").status == 500
    assert daemon.get("/?first=1").text == "done"
    daemon.open("neighbour")
    assert neighbour.response().text == "done"


def test_garbage_is_no_leak(app):
    daemon = app(
        "$cycle = new stdClass(); $cycle->self = $cycle; $cycle->load = hold(50, 'whole'); echo ++$GLOBALS['served'];",
        boot=HOLD + "$served = 0;",
    )
    assert [daemon.get().text for _ in range(7)] == list("1234567")


def test_usage_leaves_out_what_other_requests_hold(app):
    daemon = app("work($_GET); echo json_encode([memory_get_usage() >> 20, memory_get_peak_usage() >> 20]);", boot=HOLD)
    large = park(daemon, "first=100", "large")
    now, peak = daemon.get("/?first=20").json()
    assert now < 4 and 20 <= peak < 24
    daemon.open("large")
    now, peak = large.response().json()
    assert now < 4 and 100 <= peak < 104


def test_a_worker_that_leaks_is_replaced_and_no_request_fails(app):
    daemon = app("$GLOBALS['leak'][] = hold(50, 'whole'); echo count($GLOBALS['leak']);", boot=HOLD)
    assert [daemon.get().text for _ in range(7)] == list("1231231")


@pytest.mark.parametrize(
    "step, logged",
    [
        ("range(1, 200000000)", "Allowed memory size of 134217728 bytes exhausted"),
        ("array_fill(0, 1 << 29, 0)", "Allowed memory size of 134217728 bytes exhausted"),
        ("str_repeat('x', 1 << 40)", "Allowed memory size of 134217728 bytes exhausted"),
        ("new SplFixedArray(1 << 34)", "Allowed memory size of 134217728 bytes exhausted"),
        ("ini_set('memory_limit', '-1') && str_repeat('x', 1 << 50)", "Out of memory"),
    ],
)
def test_one_huge_step_fails_only_its_request(app, mode, step, logged):
    daemon = app(
        f"register_shutdown_function(fn () => print 'last words'); $_GET ? {step} : gate('neighbour');",
        settings={"php.workers": 2 if mode == "classic" else 1},
    )
    neighbour = daemon.begin()
    daemon.reached("neighbour")
    for _ in range(2):
        response = daemon.get("/?huge")
        assert (response.status, response.text) == (500, "last words")
    daemon.wait_for_log(logged)
    daemon.open("neighbour")
    assert neighbour.response().status == 200
