"""What only a daemon does to channels. tests/php/shared has the details of the API."""

import pytest

from harness.program import PATIENCE


def test_a_replaced_worker_closes_its_boot_channel_after_the_backlog(app, tmp_path):
    done = tmp_path / "done"
    daemon = app(
        f"""
        if (isset($_GET['n'])) {{
            $GLOBALS['jobs']->send($_GET['n']);
        }} elseif (isset($_GET['fail'])) {{
            eval('function strlen() {{}}');
        }} else {{
            while (!@readlink('{done}')) {{
                oxphp_usleep(1000);
            }}
            echo readlink('{done}');
        }}
        """,
        boot=rf"""
        $jobs = new OxPHP\Shared\Channel(8);
        oxphp_async(function () use ($jobs) {{
            $backlog = $jobs->recvMany(100, PHP_INT_MAX);
            @symlink(implode($backlog) . ($jobs->isClosed() ? ' closed' : ' open'), '{done}');
        }});
        """,
        settings={"async.workers": 1, "php.workers": 1},
    )
    assert [daemon.get(f"/?n={name}").status for name in "abc"] == [200] * 3
    assert daemon.get("/?fail").status == 500
    assert daemon.get("/").text == "abc closed"


LOST = "oxphp_shared_channel_items_lost_total"
FILL = r"($GLOBALS['jobs'] ??= new OxPHP\Shared\Channel(8))->sendMany([1, 2, 3], 1000);"
MAKE = r"$jobs = new OxPHP\Shared\Channel(8);"
SLOW_CONSUMER = "oxphp_async(function () use ($jobs) { $jobs->recv(); mark('taken'); oxphp_sleep(3600); });"


@pytest.mark.parametrize(
    "boot, lost", [(MAKE, 3), (MAKE + SLOW_CONSUMER, 2), ("", 3)], ids=["no-consumer", "slow-consumer", "made-later"]
)
def test_items_that_end_with_their_worker_are_logged_and_counted(app, boot, lost):
    daemon = app(FILL, boot=boot, settings={"async.workers": 1, "php.drain_timeout": "200ms"})
    assert daemon.get("/").status == 200
    if lost == 2:
        daemon.reached("taken")
    daemon.reload()
    daemon.wait_for_log(rf"error channel \d+ lost {lost} items")
    daemon.wait_for_metric(LOST, lost)


def test_items_that_end_with_the_daemon_are_logged(app):
    daemon = app(FILL, boot=r"$jobs = OxPHP\Shared\Registry::channel('jobs', fn () => new OxPHP\Shared\Channel(8));")
    daemon.get("/")
    daemon.reload()
    assert daemon.metrics()[LOST] == 0
    assert daemon.stop() == 0
    assert 'channel "jobs" lost 3 items' in daemon.log()


def test_a_channel_that_a_request_lets_go_is_no_loss(app, mode):
    daemon = app(r"(new OxPHP\Shared\Channel(1))->send(1);")
    assert [each.status for each in daemon.get_all(["/"] * 5)] == [200] * 5
    assert daemon.stop() == 0
    assert "lost" not in daemon.log()


def test_a_request_out_of_time_gets_an_exception_from_its_wait(app, mode):
    daemon = app(
        r"""
        set_time_limit(1);
        try {
            (new OxPHP\Shared\Channel(1))->recv();
        } catch (Throwable $thrown) {
            echo $thrown::class;
        }
        """
    )
    assert r"OxPHP\Async\AsyncException" in daemon.get("/").text


def consumers(count, capacity, handle):
    """Boot code: `count` tasks that run `handle` on each `$job` of `$work`."""
    return r"""
    use OxPHP\Shared\{Channel, Registry};
    $work = Registry::channel('stored.work', fn () => new Channel(%d));
    $done = Registry::channel('stored.done', fn () => new Channel(1000));
    for ($i = 0; $i < %d; $i++) {
        oxphp_async(function () use ($work, $done, $i) {
            while (!($r = $work->recvTimeout(20))->isClosed()) {
                if ($r->isOk()) { $job = $r->value(); %s }
            }
        });
    }
    """ % (capacity, count, handle)


def test_requests_feed_a_consumer_in_order(app, engine, store):
    daemon = app(
        """
        global $work, $done;
        echo $_POST ? $work->send(['url' => $_POST['url']])->status()->name : implode(' ', $done->recvMany(5, 60000));
        """,
        boot=consumers(1, 2, "$done->send($job['url']);"),
        settings={"async.workers": 1, **store},
    )
    form = {"Content-Type": "application/x-www-form-urlencoded"}
    assert [daemon.post("/", f"url=u{n}", form).text for n in range(5)] == ["Ok"] * 5
    assert daemon.get("/").text == "u0 u1 u2 u3 u4"


def test_each_item_reaches_one_of_several_consumers(app, store):
    # No consumer goes on until all four hold an item.
    daemon = app(
        "global $work, $done; $work->sendMany(range(1, 200), 60000); echo json_encode($done->recvMany(200, 60000));",
        boot=consumers(4, 8, "gate(\"consumer$i\"); $done->send($job);"),
        settings={"async.workers": 2, **store},
    )
    client = daemon.begin("/")
    for n in range(4):
        daemon.reached(f"consumer{n}")
    for n in range(4):
        daemon.open(f"consumer{n}")
    assert sorted(client.response().json()) == list(range(1, 201))


def test_a_producer_sheds_load_and_the_backlog_is_drained_after_close(app, store):
    daemon = app(
        """
        global $work, $done;
        echo isset($_GET['n']) ? $work->trySend($_GET['n'])->status()->name
            : json_encode([$work->close(), $work->close(), mark('closed'), $done->recvMany(3, 60000)]);
        """,
        boot=consumers(1, 2, "gate('busy'); $done->send($job);"),
        settings={"async.workers": 1, **store},
    )
    assert daemon.get("/?n=a").text == "Ok"
    daemon.reached("busy")
    assert [daemon.get(f"/?n={n}").text for n in "bcd"] == ["Ok", "Ok", "Full"]
    closer = daemon.begin("/")
    daemon.reached("closed")
    assert daemon.get("/?n=e").text == "Closed"
    daemon.open("busy")
    assert closer.response().json() == [True, False, None, ["a", "b", "c"]]


def test_shutdown_closes_the_channel_that_a_request_waits_on(app, mode):
    daemon = app(r"echo (new OxPHP\Shared\Channel(1))->recv()->status()->name;")
    client = daemon.begin("/")
    daemon.wait_until(
        lambda: any("receivers_blocked" in name and n for name, n in daemon.metrics().items()),
        "the request to wait",
    )
    daemon.terminate()
    assert client.response().text == "Closed"


def test_items_survive_timeouts_and_cancelled_consumers(app, store):
    total = 20_000 if store else 1_000_000
    daemon = app(
        r"""
        $total = (int) $_GET['total'];
        $items = OxPHP\Shared\Registry::channel('stored.items', fn () => new OxPHP\Shared\Channel(64));
        $receipts = new OxPHP\Shared\Channel(100000);
        $producers = array_map(fn ($p) => oxphp_async(function () use ($items, $p, $total) {
            for ($n = $p; $n < $total; $n += $items->sendTimeout($n, 1)->isOk() ? 4 : 0);
        }), range(0, 3));
        $consume = static function () use ($items, $receipts) {
            $seen = [];
            try {
                while (!($r = $items->recvTimeout(1))->isClosed()) {
                    $r->isOk() && $seen[] = $r->value();
                }
            } finally {
                $receipts->sendMany(str_split(pack('N*', ...$seen), 1 << 19), 60000);
            }
        };
        $consumers = array_map(fn () => oxphp_async($consume), range(0, 3));
        for ($cancelled = 0; $cancelled < 100; $cancelled++) {
            try {
                oxphp_async_await(array_shift($consumers), 0.003);
            } catch (OxPHP\Async\TimeoutException) {
                $consumers[] = oxphp_async($consume);
            }
        }
        oxphp_async_await_all($producers);
        $items->close();
        oxphp_async_await_all($consumers);
        for ($all = ''; strlen($all) < 4 * $total || count($receipts);) {
            $all .= $receipts->recv()->value();
        }
        $numbers = unpack('N*', $all);
        echo json_encode([count($numbers), count(array_flip($numbers)), max($numbers)]);
        """,
        settings={"async.workers": 8, **store},
        ini={"memory_limit": "512M", "max_execution_time": 0},
    )
    client = daemon.begin(f"/?total={total}")
    client.socket.settimeout(15 * PATIENCE)
    assert client.response().json() == [total, total, total - 1]


def test_a_boot_channel_that_a_named_map_holds_outlives_its_worker(app):
    daemon = app(
        """
        isset($_GET['die']) && eval('function strlen() {}');
        $all = $GLOBALS['all'];
        echo $all->get('jobs')->recvTimeout(100)->status()->name;
        """,
        boot=r"""
        use OxPHP\Shared\{Channel, Map, Registry};
        $all = Registry::map('all', fn () => new Map());
        $all->setIfAbsent('jobs', new Channel(1));
        register_shutdown_function(mark(...), 'retired');
        """,
    )
    assert daemon.get("/?die").status == 500
    daemon.reached("retired")
    assert daemon.get("/").text == "Timeout"
