"""A PHP thread that crashes, or is stuck past its time limit, costs only what runs on it."""

import os
import re
import shutil
import signal
from pathlib import Path

import pytest

from harness.program import wait_until

REPLACED = "the server process has been replaced"
USES = r"use OxPHP\Shared\{Channel, Counter, Mutex, Once, Pool, Registry};"


@pytest.fixture
def site(app, faulty):
    """Like `app`, with the extension."""

    def start(code, *, boot="", ini=None, **options):
        return app(code, boot=USES + boot, ini=faulty | (ini or {}), **options)

    return start


@pytest.fixture
def damaged(site, faulty, tmp_path):
    """The same, but no successor starts. So what is freed was freed by the damaged process itself."""

    def start(code, **options):
        extension = shutil.copy(faulty["extension"], tmp_path)
        daemon = site(code, ini={"extension": extension}, **options)
        os.unlink(extension)
        return daemon

    return start


@pytest.mark.parametrize("how", ["SIGSEGV", "SIGBUS", "SIGILL", "SIGFPE", "SIGABRT", "overflow"])
def test_a_fault_fails_its_request_and_the_process_is_replaced(site, mode, how):
    daemon = site("isset($_GET['how']) && fault($_GET['how']); echo getmypid(), ' ', Registry::counter('n', fn () => new Counter())->add();")
    first, count = daemon.get("/").text.split()
    assert daemon.get(f"/?how={how}", {"X-Request-ID": "r1"}).status == 502

    cause = "SIGSEGV" if how == "overflow" else how
    daemon.wait_for_log(REPLACED)
    [line] = [each for each in daemon.log().splitlines() if " error " in each]
    assert re.search(rf"request r1: request worker 0 crashed with {cause} in \S+/index.php on line 5$", line)
    assert daemon.get("/").text == f"{daemon.server()} {int(count) + 1}"
    assert daemon.server() != int(first)
    assert daemon.metrics()[f'oxphp_thread_faults_total{{pool="request",cause="{cause}"}}'] == 1


def test_a_fault_that_has_damaged_the_engine_still_names_its_request(site, mode):
    daemon = site("fault('damage');")
    assert daemon.get("/", {"X-Request-ID": "r1"}).status == 502
    daemon.wait_for_log(r"request r1: request worker 0 crashed with SIGABRT in \S+/index.php")


def test_requests_on_other_threads_outlast_the_drain_time(site, mode):
    daemon = site(
        "isset($_GET['crash']) ? fault('SIGSEGV') : gate('slow'); echo Registry::counter('n', fn () => new Counter())->add();",
        settings={"php.workers": 2, "php.max_fibers": 1, "php.drain_timeout": "0s"},
    )
    slow = daemon.begin("/")
    daemon.reached("slow")
    assert daemon.get("/?crash").status == 502
    daemon.wait_for_log(REPLACED)
    assert daemon.run_reload() == (0, "")
    daemon.open("slow")
    assert (slow.response().text, daemon.get("/").text) == ("1", "2")


def test_in_worker_mode_the_thread_s_other_requests_fail_too(site):
    daemon = site(
        """
        if (isset($_GET['stream'])) { header('Content-Type: text/event-stream'); echo 'a'; oxphp_stream_flush(); }
        if (isset($_GET['done'])) { echo 'done'; oxphp_finish_request(); }
        isset($_GET['crash']) ? fault('SIGSEGV') : gate(key($_GET));
        """
    )
    waiting, stream, done = daemon.begin("/?wait"), daemon.begin("/?stream"), daemon.begin("/?done")
    for name in ("wait", "stream", "done"):
        daemon.reached(name)
    assert done.response().text == "done"
    assert daemon.get("/?crash").status == 502
    assert waiting.response().status == 502
    with pytest.raises(EOFError):
        stream.response()
    assert done.at_end()


def test_whoever_awaits_a_task_that_crashes_gets_an_exception(damaged, mode):
    daemon = damaged(
        """
        try { oxphp_async_await(oxphp_async(fn () => fault('SIGSEGV'))); } catch (Throwable $e) { echo $e->getMessage(); }
        echo oxphp_async_await(oxphp_async(fn () => ', and the next one runs'));
        """,
        settings={"async.workers": 1},
    )
    assert re.search("thread crashed.*, and the next one runs", daemon.get("/", {"X-Request-ID": "r1"}).text)
    daemon.wait_for_log("request r1: async worker 0 crashed with SIGSEGV")


def test_the_tasks_of_a_request_that_crashes_are_cancelled(damaged, mode):
    daemon = damaged(
        """
        oxphp_async(function () { try { gate('task'); } finally { mark('cancelled'); } });
        gate('request');
        fault('SIGSEGV');
        """,
        settings={"async.workers": 1},
    )
    client = daemon.begin("/")
    daemon.reached("task")
    daemon.open("request")
    assert client.response().status == 502
    daemon.reached("cancelled")


def test_a_mutex_and_a_session_lock_come_free(damaged, mode):
    daemon = damaged(
        """
        session_id('same');
        session_start();
        Registry::mutex('m', fn () => new Mutex(0))->withLock(function (&$n) {
            $_SESSION['n'] = ++$n;
            isset($_GET['crash']) && [gate('holding'), fault('SIGSEGV')];
            echo $n;
        });
        """,
        settings={"php.workers": 2, "php.max_fibers": 1},
    )
    assert daemon.get("/").text == "1"
    holder = daemon.begin("/?crash")
    daemon.reached("holding")
    waiter = daemon.begin("/")
    daemon.wait_for_metric("oxphp_busy_workers", 2)
    daemon.open("holding")
    assert (holder.response().status, waiter.response().text) == (502, "2")


@pytest.mark.parametrize(
    "use",
    [
        "Registry::once('o', fn () => new Once())->getOrInit($work)",
        "Registry::counter('c', fn () => new Counter($work()))->get()",
        "Registry::pool('p', fn () => new Pool(static fn () => new stdClass(), maxSize: 1))->with(fn () => $work())",
    ],
    ids=["once", "factory", "pool"],
)
def test_what_a_crashed_thread_was_inside_of_comes_free(damaged, use):
    daemon = damaged(f"$work = fn () => isset($_GET['crash']) ? fault('SIGSEGV') : 7; echo {use};")
    assert daemon.get("/?crash").status == 502
    assert daemon.get("/").text == "7"


def test_the_waits_of_a_crashed_thread_take_nothing(damaged):
    daemon = damaged(
        """
        $items = Registry::channel('items', fn () => new Channel(4));
        $lock = Registry::mutex('lock', fn () => new Mutex('free'));
        echo match (key($_GET)) {
            'hold' => oxphp_async_await(oxphp_async(fn () => $lock->withLock(fn () => gate('held')))),
            'recv' => $items->recv(),
            'lock' => $lock->withLock(fn () => 1),
            'crash' => fault('SIGSEGV'),
            'check' => $items->send('item')->isOk() ? $items->recv()->value() . $lock->withLock(fn ($v) => $v) : '',
        };
        """,
        settings={"async.workers": 1},
    )
    waiting = [daemon.begin("/?hold")]
    daemon.reached("held")
    waiting += [daemon.begin("/?recv"), daemon.begin("/?lock")]
    blocked = lambda: sum(value for name, value in daemon.metrics().items() if re.search("receivers_blocked|mutex_waiters", name))
    daemon.wait_until(lambda: blocked() == 2, "both to wait")
    assert daemon.get("/?crash").status == 502
    assert [each.response().status for each in waiting] == [502] * 3
    assert daemon.get("/?check").text == "itemfree"


@pytest.mark.parametrize("database", ["mariadb", "postgres", "sqlite"])
def test_a_transaction_is_rolled_back(damaged, mode, database, request, tmp_path):
    if database == "mariadb":
        server = request.getfixturevalue(database)
        server.query(f"CREATE DATABASE crash_{mode}")
        arguments = f"'mysql:host=127.0.0.1;port={server.port};dbname=crash_{mode}', 'root'"
    elif database == "postgres":
        arguments = f"'pgsql:host=127.0.0.1;port={request.getfixturevalue(database).port}', 'postgres'"
    else:
        arguments = f"'sqlite:{tmp_path}/db'"
    daemon = damaged(
        f"""
        $db = new PDO({arguments});
        isset($_GET['new']) && $db->exec('CREATE TABLE crash_{mode} (n INT)') . $db->exec('INSERT INTO crash_{mode} VALUES (0)');
        $db->beginTransaction();
        $db->exec('UPDATE crash_{mode} SET n = n + 1');
        isset($_GET['crash']) && fault('SIGSEGV');
        $db->commit();
        echo $db->query('SELECT n FROM crash_{mode}')->fetchColumn();
        """
    )
    assert daemon.get("/?new").text == "1"
    assert daemon.get("/?crash").status == 502
    assert daemon.get("/").text == "2"


def test_a_crashed_thread_s_heap_is_given_back(damaged, mode, frees_at_once):
    daemon = damaged("$big = str_repeat('x', 60 << 20); fault('SIGSEGV');")
    assert [daemon.get("/").status for _ in range(5)] == [502] * 5
    daemon.wait_until(lambda: daemon.memory() < 120 << 20, "the memory to come back")


def test_a_crash_at_boot_fails_the_reload(site):
    daemon = site("echo 'old';", boot="is_file(__DIR__ . '/crash') && fault('SIGSEGV');")
    daemon.write("crash", "")
    status, message = daemon.run_reload()
    assert status == 1 and re.search("did not boot: it crashed with SIGSEGV in .*index.php on line 3", message)
    assert daemon.get("/").text == "old"


@pytest.mark.parametrize(
    "code, limit",
    [("set_time_limit(1); fault('spin');", {}), ("fopen(getenv('PIPE'), 'r');", {"php.request_timeout": "100ms"})],
    ids=["computing", "blocked"],
)
def test_a_thread_that_is_stuck_past_its_time_limit_counts_as_crashed(site, mode, code, limit, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    daemon = site(
        f"Registry::mutex('m', fn () => new Mutex(0))->withLock(function () {{ if (isset($_GET['stuck'])) {{ {code} }} echo 'free'; }});",
        settings=limit,
        env={"PIPE": tmp_path / "pipe"},
    )
    before = daemon.server()
    assert daemon.get("/?stuck", {"X-Request-ID": "r1"}).status == 502
    daemon.wait_for_log(r"request r1: request worker 0 was stuck in native code in \S+ on line 5")
    daemon.wait_for_log(REPLACED)
    assert daemon.get("/").text == "free"
    assert daemon.server() != before
    assert daemon.metrics()['oxphp_thread_faults_total{pool="request",cause="stuck"}'] == 1


def test_a_server_that_hangs_after_a_fault_is_killed(damaged, faulty, tmp_path):
    daemon = damaged("isset($_GET['crash']) && fault('SIGSEGV'); echo 'up';")
    hung = daemon.server()
    assert daemon.get("/?crash").status == 502
    daemon.wait_for_log("reload failed")
    os.kill(hung, signal.SIGSTOP)
    daemon.wait_for_log(f"server process {hung} has hung after a fault")
    shutil.copy(faulty["extension"], tmp_path)
    assert daemon.get("/").text == "up"


def test_a_crash_leaves_a_core_dump_where_they_are_allowed(site, no_leak_check):
    daemon = site("fault('SIGSEGV');", started=False)
    # Whether the kernel then writes a file or runs a program is the machine's business.
    trace = daemon.home / "trace"
    daemon.start(["prlimit", "--core=1:", "strace", "-D", "-f", "-q", "-e", "trace=none", "-o", trace])
    assert daemon.get("/").status == 502
    wait_until(lambda: "+++ killed by SIGSEGV" in Path(trace).read_text(), "a copy of the process to die")
    daemon.wait_for_log(REPLACED)
    assert daemon.metrics()["oxphp_servers_lost_total"] == 0


def test_a_keeper_that_was_paused_blames_no_server(damaged):
    daemon = damaged("isset($_GET['crash']) && fault('SIGSEGV'); echo Registry::counter('n', fn () => new Counter())->add();")
    assert daemon.get("/?crash").status == 502
    daemon.wait_for_log("reload failed(.|\n)*reload failed")
    daemon.process.send_signal(signal.SIGSTOP)
    daemon.wait_until(lambda: daemon.metrics()["oxphp_uptime_seconds"] > 4, "more than the keeper's patience")
    assert daemon.get("/").text == "1"
    daemon.process.send_signal(signal.SIGCONT)
    assert daemon.run_reload()[0] == 1
    assert daemon.get("/").text == "2"


def test_a_thread_that_waits_for_a_lock_of_a_crashed_one_is_parked_too(site, mode):
    daemon = site(
        """
        isset($_GET['crash']) && [fault('lock'), fault('SIGABRT')];
        echo Registry::mutex('m', fn () => new Mutex('free'))->withLock(fn ($v) => isset($_GET['hang']) ? [gate('in'), fault('lock')] : $v);
        """,
        settings={"php.workers": 2, "php.max_fibers": 1},
    )
    hanging = daemon.begin("/?hang")
    daemon.reached("in")
    assert daemon.get("/?crash").status == 502
    daemon.open("in")
    assert (hanging.response().status, daemon.get("/").text) == (502, "free")


def test_a_crash_leaves_no_upload_behind(site, mode):
    daemon = site("is_file($_FILES['f']['tmp_name']) && fault('SIGSEGV');")
    form = '--b\r\nContent-Disposition: form-data; name="f"; filename="a"\r\n\r\nsent\r\n--b--\r\n'
    assert daemon.post("/", form, {"Content-Type": "multipart/form-data; boundary=b"}).status == 502
    assert list(daemon.temp.iterdir()) == []


@pytest.mark.parametrize("broken", ["settings", "binary"])
def test_what_is_broken_on_disk_does_not_keep_a_damaged_server_alive(site, broken):
    daemon = site("isset($_GET['crash']) && fault('SIGSEGV'); echo Registry::counter('n', fn () => new Counter())->add();", started=False)
    daemon.use_own_binary()
    daemon.start()
    before = daemon.server()
    daemon.config.write_text("php: broken") if broken == "settings" else daemon.program.unlink()
    assert (daemon.get("/").text, daemon.get("/?crash").status) == ("1", 502)
    daemon.wait_for_log("reload failed(.|\n)*" + REPLACED)
    assert (daemon.get("/").text, daemon.server() != before) == ("2", True)

    os.kill(daemon.server(), signal.SIGKILL)
    daemon.wait_for_log("was killed by SIGKILL")
    assert daemon.get("/").text == "1"


def test_threads_that_crash_as_soon_as_they_start_fail_no_other_request(site):
    daemon = site("isset($_GET['crash']) && fault('SIGSEGV');", mode="classic", settings={"php.workers": 4})
    answers = daemon.get_all(["/?crash", "/?crash", "/"] * 60)
    assert [each.status for each in answers] == [502, 502, 200] * 60
    assert "did not boot" not in daemon.log()
