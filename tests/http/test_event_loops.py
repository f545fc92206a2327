"""Revolt in a request or task. Each daemon has one worker thread, so whatever overlaps has suspended."""

import subprocess

import pytest
from harness.debian_php import libraries
from harness.program import PATIENCE, TROUPE, environment

HELPERS = r"""<?php
use Revolt\EventLoop;

require_once 'Revolt/EventLoop/autoload.php';

function pause(float $seconds = 0): void {
    $suspension = EventLoop::getSuspension();
    EventLoop::delay($seconds, fn () => $suspension->resume());
    $suspension->suspend();
}

/** As gate(), but it is the loop that waits. */
function loop_gate(string $name): void {
    mark($name);
    do pause(0.002); while (!file_exists(getenv('GATES') . "/$name.open"));
}

function fetch(string $path, Closure $done): void {
    $socket = stream_socket_client(str_replace('http', 'tcp', getenv('UPSTREAM')));
    fwrite($socket, "GET $path HTTP/1.0\r\n\r\n");
    stream_set_blocking($socket, false);
    $reply = '';
    EventLoop::onReadable($socket, function ($id, $socket) use (&$reply, $done) {
        $reply .= fread($socket, 1000);
        if (feof($socket)) {
            EventLoop::cancel($id);
            $done(explode("\r\n\r\n", $reply)[1]);
        }
    });
}

function tour(): string {
    $seen = [];
    EventLoop::queue(function () use (&$seen) { $seen[] = 'queued'; pause(); $seen[] = 'paused'; });
    EventLoop::run();
    $suspension = EventLoop::getSuspension();
    fetch('/together/2/one', fn () => null);
    fetch('/together/2/fetched', $suspension->resume(...));
    $seen[] = $suspension->suspend();
    (new Fiber(function () use (&$seen) { pause(); $seen[] = 'own fiber'; }))->start();
    EventLoop::run();
    EventLoop::defer(fn () => $suspension->throw(new Exception('thrown')));
    try { $suspension->suspend(); } catch (Exception $thrown) { $seen[] = $thrown->getMessage(); }
    return implode(', ', $seen);
}
"""
TOUR = "queued, paused, fetched, own fiber, thrown"
PLACES = {
    "request": "tour()",
    "async task": "oxphp_async_await(oxphp_async(fn () => tour()))",
    "executor task": r"Troupe\Concurrent\Executors::common()->submit(fn () => tour())->get()",
}


@pytest.fixture(scope="session")
def revolt():
    return str(libraries("forky", "php-revolt-event-loop"))


@pytest.fixture
def looping(app, upstream, revolt):
    def start(code, boot="", hooks="all", ini=None, settings=None, files=None):
        return app(
            "$who = $_GET['who'] ?? '';\n" + code,
            boot="use Revolt\\EventLoop;\nrequire __DIR__ . '/helpers.php';\n" + boot,
            files={"helpers.php": HELPERS, **(files or {})},
            env={"UPSTREAM": upstream.url},
            ini={"include_path": revolt, **(ini or {})},
            settings={"php.hooks": hooks, "async.bootstrap": "public/helpers.php", **(settings or {})},
        )

    return start


def parked(daemon, who):
    connection = daemon.begin(f"/?who={who}")
    daemon.reached(who)
    return connection


def test_the_loop_works_in_a_request_and_its_tasks(looping, mode, engine):
    daemon = looping(f"echo json_encode([{', '.join(PLACES.values())}]);", settings={"async.workers": 1})
    for _ in range(3):
        assert daemon.get("/").json() == [TOUR] * len(PLACES)


def test_the_loop_works_without_hooks(looping):
    assert looping("echo tour();", hooks=[]).get("/").text == TOUR


def test_the_loop_works_in_a_script_and_its_tasks(tmp_path, upstream, revolt):
    (tmp_path / "helpers.php").write_text(HELPERS)
    script = tmp_path / "script.php"
    script.write_text(
        f"""<?php
        set_include_path('{revolt}');
        require __DIR__ . '/helpers.php';
        echo {PLACES["request"]}, '|', {PLACES["executor task"]};
        """
    )
    printed = subprocess.check_output([TROUPE, "run", script], env=environment({"UPSTREAM": upstream.url}), timeout=PATIENCE)
    assert printed.decode() == f"{TOUR}|{TOUR}"


def test_a_preloaded_loop_works(looping, tmp_path):
    preload = tmp_path / "preload.php"
    preload.write_text(
        r"""<?php
        require 'Revolt/EventLoop/autoload.php';
        class_exists(Revolt\EventLoop\Internal\DriverSuspension::class);
        Revolt\EventLoop::getDriver();
        """
    )
    daemon = looping("echo tour();", ini={"opcache.preload": str(preload), "opcache.preload_user": "root"})
    assert daemon.get("/").text == TOUR


def test_waiting_loops_overlap_and_each_callback_runs_in_its_own_request(looping, engine):
    daemon = looping(
        """
        session_start();
        $_SESSION['who'] = $who;
        fetch("/together/30/$who", function ($reply) {
            pause();
            header("X-Who: $reply");
            echo $reply, ' ', $_GET['who'], ' ', $_SESSION['who'];
        });
        EventLoop::run();
        """,
        boot="tour();",
    )
    answers = daemon.get_all(f"/?who={n}" for n in range(30))
    assert [(each.headers["x-who"], each.text) for each in answers] == [(f"{n}", f"{n} {n} {n}") for n in range(30)]


def test_the_loops_of_tasks_overlap(looping):
    daemon = looping(
        r"""
        $work = static function (int $n) {
            fetch("/together/6/$n", ($suspension = EventLoop::getSuspension())->resume(...));
            return $suspension->suspend();
        };
        $tasks = array_map(fn ($n) => oxphp_async($work, $n), [1, 2, 3]);
        $calls = array_map(fn ($n) => Troupe\Concurrent\Executors::common()->submit(fn () => $work($n)), [4, 5, 6]);
        foreach ($tasks as $task) echo oxphp_async_await($task);
        foreach ($calls as $call) echo $call->get();
        """,
        settings={"async.workers": 1},
    )
    assert daemon.get("/").text == "123456"


ENDINGS = {
    "return": ("", 200),
    "exit": ("exit;", 200),
    "exit in a callback": ("EventLoop::defer(fn () => exit); pause(60);", 200),
    "exception in a callback": ("EventLoop::defer(fn () => throw new Exception()); pause(60);", 500),
    "time limit": ("set_time_limit(1); EventLoop::defer(function () { while (true); }); pause(60);", 504),
    "fatal error in a callback": ("EventLoop::defer(fn () => eval('function strlen() {}')); pause(60);", 500),
    "out of memory in a callback": ("EventLoop::defer(function () { while (true) $all[] = str_repeat('x', 99999); }); pause(60);", 500),
}


@pytest.mark.parametrize("ending", ENDINGS)
def test_what_a_request_leaves_in_its_loop_ends_with_it(looping, ending, no_leak_check):
    code, status = ENDINGS[ending]
    daemon = looping(
        f"""
        if ($who !== 'leaver') {{
            loop_gate($who);
            $GLOBALS['kept']?->resume();
            $GLOBALS['kept'] = null;
            gc_collect_cycles();
            EventLoop::run();
            return print($who);
        }}
        EventLoop::repeat(0.001, function () {{ echo $_GET['who'] === 'leaver' ? '' : 'stray timer'; }});
        EventLoop::queue(function () {{
            try {{
                ($GLOBALS['kept'] = EventLoop::getSuspension())->suspend();
                echo 'stray fiber';
            }} finally {{
                mark('unwound in ' . $_GET['who']);
            }}
        }});
        pause();
        {code}
        """,
        boot="$kept = null;",
        ini={"memory_limit": "32M"},
    )
    neighbour = parked(daemon, "neighbour")
    assert daemon.get("/?who=leaver").status == status
    daemon.reached("unwound in leaver")
    daemon.open("neighbour")
    daemon.open("next")
    assert [neighbour.response().text, daemon.get("/?who=next").text] == ["neighbour", "next"]


def test_a_request_timeout_ends_a_waiting_loop_and_shutdown_functions_may_use_it(looping):
    daemon = looping(
        """
        register_shutdown_function(function () {
            pause();
            mark('flushed');
        });
        fetch('/held/never', fn () => null);
        EventLoop::run();
        """,
        settings={"php.request_timeout": "300ms"},
    )
    assert daemon.get("/").status == 504
    daemon.reached("flushed")


def test_a_cancellation_ends_a_waiting_loop(looping):
    daemon = looping(
        r"""
        $task = oxphp_async(function () {
            try {
                EventLoop::defer(fn () => mark('waiting'));
                pause(60);
            } catch (OxPHP\Async\AsyncException) {
                mark('cancelled');
            }
        });
        gate('request');
        oxphp_async_await($task, 0.001);
        """,
        settings={"async.workers": 1},
    )
    daemon.begin("/")
    daemon.reached("waiting")
    daemon.open("request")
    daemon.reached("cancelled")


def test_leftovers_are_destroyed_in_their_own_request_even_if_one_throws(looping):
    daemon = looping(
        """
        $note = new class { function __destruct() { mark('freed in ' . $_GET['who']); } };
        EventLoop::delay(60, function () use ($note) {});
        foreach ([1, 2] as $n) {
            (new Fiber(function () use ($n) {
                try { pause(60); } finally { mark("unwound $n"); throw new Exception("from finally $n"); }
            }))->start();
        }
        pause();
        echo 'answered';
        """
    )
    assert daemon.get("/?who=a").text == "answered"
    for each in ["unwound 1", "unwound 2", "freed in a"]:
        daemon.reached(each)
    daemon.wait_for_log("from finally 1")


GARBAGE = {
    "a fiber that nothing can resume": """
        EventLoop::queue(function () use ($note) {
            try { EventLoop::getSuspension()->suspend(); } finally { $note(); }
        });
        pause();
    """,
    "an object of AMPHP's in a cycle": "$garbage = new Amp\\Internal\\Queues($note); $garbage->cycle = $garbage;",
    "an object of AMPHP's that a cycle holds": "$garbage = (object) [new Amp\\Internal\\Queues($note)]; $garbage->cycle = $garbage;",
}
# Debian has no AMPHP 3. This does what its futures do with an error that nobody has read.
QUEUES = r"""<?php
namespace Amp\Internal;

class Queues {
    public $cycle;
    function __construct(private \Closure $callback) {}
    function __destruct() { \Revolt\EventLoop::queue($this->callback); }
}
"""


@pytest.mark.parametrize("garbage", GARBAGE)
def test_a_requests_garbage_is_collected_in_no_other(looping, garbage):
    daemon = looping(
        f"""
        pause();
        if ($who === 'owner') {{
            $note = function () {{ echo 'noted '; }};
            {GARBAGE[garbage]}
            unset($garbage);
            gate('owner');
        }}
        gc_collect_cycles();
        pause();
        echo $who;
        """,
        boot="require __DIR__ . '/queues.php';",
        files={"queues.php": QUEUES},
    )
    owner = parked(daemon, "owner")
    assert [daemon.get("/?who=other").text for _ in range(2)] == ["other"] * 2
    daemon.open("owner")
    assert owner.response().text == "noted owner"


def test_loops_leave_no_memory_behind(looping):
    daemon = looping(
        """
        echo memory_get_usage();
        EventLoop::queue(fn () => pause(60));
        pause();
        """,
    )
    used = [int(daemon.get("/").text) for _ in range(60)]
    assert used[-1] - used[10] < 4096


def test_boots_callbacks_stay_in_boots_loop_but_its_error_handler_is_inherited(looping):
    daemon = looping(
        """
        EventLoop::defer(fn () => throw new Exception('handled'));
        EventLoop::run();
        EventLoop::setErrorHandler(fn () => print('stray handler'));
        """,
        boot="""
        EventLoop::setErrorHandler(fn ($thrown) => print($thrown->getMessage()));
        EventLoop::defer(fn () => mark('ran in ' . ($_GET['who'] ?? 'boot')));
        register_shutdown_function(EventLoop::run(...));
        """,
    )
    assert [daemon.get("/?who=a").text for _ in range(2)] == ["handled"] * 2
    assert not daemon.has_reached("ran in a")
    daemon.terminate()
    assert daemon.wait() == 0 and daemon.has_reached("ran in boot")


def test_a_callbacks_id_means_nothing_in_another_loop(looping):
    daemon = looping(
        """
        $mine = EventLoop::defer(function () { echo 'ran'; });
        foreach ($GLOBALS['ids'] as $id) {
            EventLoop::cancel($id);
            try { EventLoop::enable($id); } catch (EventLoop\\InvalidCallbackError) { echo 'refused '; }
        }
        $GLOBALS['ids'][] = $mine;
        EventLoop::run();
        """,
        boot="$ids = [EventLoop::defer(fn () => null)];",
    )
    assert [daemon.get("/").text for _ in range(2)] == ["refused ran", "refused refused ran"]


def test_state_that_is_keyed_on_the_current_fiber_stays_with_its_request(looping):
    daemon = looping(
        """
        global $local, $byFiber;
        echo $local->get();
        $local->set($who);
        $byFiber[Fiber::getCurrent()] = $who;
        loop_gate($who);
        echo ' ', $local->get(), ' ', $byFiber[Fiber::getCurrent()];
        """,
        boot="$local = new EventLoop\\FiberLocal(fn () => 'fresh'); $byFiber = new WeakMap();",
    )
    clients = {who: parked(daemon, who) for who in "ab"}
    for who, client in clients.items():
        daemon.open(who)
        assert client.response().text == f"fresh {who} {who}"
