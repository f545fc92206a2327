"""Tasks and channels, as requests use them. tests/php has the details of the API."""

TASKS = {"async.workers": 2}
CHANNEL = r"use OxPHP\Shared\Channel;"


def test_a_task_gets_its_arguments_and_captures_and_returns_a_result(app, mode, engine):
    daemon = app(
        """
        $name = $_GET['name'];
        $task = oxphp_async(fn (int $a, int $b) => [$name => $a * $b], 6, 7);
        echo json_encode(oxphp_async_await($task));
        """,
        settings=TASKS,
    )
    names = [f"n{n}" for n in range(20)]
    answers = daemon.get_all(f"/?name={name}" for name in names)
    assert [answer.json() for answer in answers] == [{name: 42} for name in names]


def test_a_failed_task_throws_in_the_request(app, mode, engine):
    daemon = app(
        r"""
        try {
            oxphp_async_await(oxphp_async(fn () => throw new DomainException('no luck')));
        } catch (OxPHP\Async\AsyncException $failure) {
            echo $failure->getMessage();
        }
        """,
        settings=TASKS,
    )
    assert daemon.get("/").text == "Async task failed: [DomainException] no luck"


def test_tasks_run_side_by_side(app, mode):
    daemon = app(
        """
        $tasks = [];
        foreach (['a', 'b', 'c'] as $name) {
            $tasks[] = oxphp_async(function () use ($name) { gate($name); return $name; });
        }
        echo implode(array_map('oxphp_async_await', $tasks));
        """,
        settings=TASKS,
    )
    client = daemon.begin("/")
    for name in "abc":
        daemon.reached(name)
    for name in "cba":
        daemon.open(name)
    assert client.response().text == "abc"


def test_awaiting_frees_the_worker_in_worker_mode_and_holds_it_in_classic_mode(app, mode):
    daemon = app(
        "if (isset($_GET['await'])) { oxphp_async_await(oxphp_async(fn () => gate('task'))); }",
        settings=TASKS,
    )
    awaiting = daemon.begin("/?await")
    daemon.reached("task")
    other = daemon.begin("/")
    if mode == "worker":
        assert other.response().status == 200
    else:
        daemon.wait_for_metric("oxphp_queue_depth", 1)
    daemon.open("task")
    assert awaiting.response().status == 200


def test_a_channel_carries_items_to_a_task_in_order(app, mode, engine):
    daemon = app(
        """
        $channel = new Channel(2);
        $consumer = oxphp_async(function () use ($channel) {
            for ($seen = []; ($item = $channel->recv())->isOk();) {
                $seen[] = $item->value();
            }
            return $seen;
        });
        foreach (range(0, 99) as $n) {
            $channel->send($n);
        }
        $channel->close();
        echo json_encode(oxphp_async_await($consumer));
        """,
        boot=CHANNEL,
        settings=TASKS,
    )
    assert [answer.json() for answer in daemon.get_all(["/"] * 4)] == [list(range(100))] * 4


def test_a_consumer_started_at_boot_serves_every_request(app, engine):
    daemon = app(
        """
        $reply = new Channel(1);
        $GLOBALS['jobs']->send([$_GET['word'], $reply]);
        echo $reply->recv()->value();
        """,
        boot=CHANNEL
        + """
        $jobs = new Channel(4);
        oxphp_async(function () use ($jobs) {
            while (($job = $jobs->recv())->isOk()) {
                [$word, $reply] = $job->value();
                $reply->send(strtoupper($word));
            }
        });
        """,
        settings={**TASKS, "php.workers": 2},
    )
    answers = daemon.get_all(f"/?word=w{n}" for n in range(50))
    assert [answer.text for answer in answers] == [f"W{n}" for n in range(50)]


def test_a_fatal_error_in_a_task_leaves_the_pool_working(app, mode):
    daemon = app(
        r"""
        $task = isset($_GET['fail']) ? fn () => eval('class A {} class A {}') : fn () => 'fine';
        try {
            echo oxphp_async_await(oxphp_async($task));
        } catch (OxPHP\Async\AsyncException) {
            echo 'rejected';
        }
        """,
        settings={"async.workers": 1},
    )
    assert [daemon.get(path).text for path in ["/?fail", "/"] * 2] == ["rejected", "fine"] * 2


def test_a_task_cannot_start_a_session(app, mode):
    daemon = app(
        """
        try {
            oxphp_async_await(oxphp_async(fn () => session_start()));
        } catch (OxPHP\\Async\\AsyncException $refusal) {
            echo $refusal->getOriginalMessage();
        }
        """,
        settings={"async.workers": 1},
    )
    assert daemon.get("/").text == "A task cannot start a session; pass it the values that it needs"


def test_a_task_frees_its_header_callback_and_its_empty_body(app):
    daemon = app(
        """
        echo oxphp_async_await(oxphp_async(function () {
            $before = memory_get_usage();
            header_register_callback(fn () => null);
            file_get_contents('php://input');
            return $before;
        }));
        """,
        settings={"async.workers": 1},
    )
    used = [int(daemon.get("/").text) for _ in range(200)]
    assert used[-1] - used[100] < 10_000
