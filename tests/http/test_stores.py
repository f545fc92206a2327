"""Named entries in Redis: what several daemons share, and what happens when Redis fails.

The API's own tests run against Redis too: see `--STORES--` in harness/phpt.py, and the `store` fixture.
"""

import json
import os
import signal
import socket
import struct
import threading
from pathlib import Path

import pytest

from harness.program import PATIENCE, wait_until
from harness.redis import free_port, running_redis

UP = 'oxphp_shared_store_up{store="stored.*"}'
BOOT = r"""
use OxPHP\Shared\{Channel, Counter, Map, Registry};
enum Suit { case Hearts; }
function jobs($capacity = 8) { return Registry::channel('stored.jobs', fn () => new Channel($capacity)); }
function map() { return Registry::map('stored.map', fn () => new Map()); }
function hits() { return Registry::counter('stored.hits', fn () => new Counter()); }
"""
EVALUATE = r"""
try {
    echo json_encode(eval('use OxPHP\Shared\{Channel, Counter, Map, Mutex, Registry}; return ' . file_get_contents('php://input') . ';'), JSON_PRESERVE_ZERO_FRACTION);
} catch (Throwable $thrown) {
    echo json_encode((new ReflectionClass($thrown))->getShortName() . ': ' . $thrown->getMessage());
}
"""


@pytest.fixture
def host(app):
    """Starts a daemon whose `value()` gives that of a PHP expression, or what it threw."""

    def start(settings, **options):
        daemon = app(EVALUATE, boot=BOOT, settings=settings, **options)
        daemon.value = lambda expression: daemon.post("/", expression).json()
        return daemon

    return start


@pytest.fixture
def own_redis(tmp_path):
    with running_redis(tmp_path) as server:
        yield server


def wait_for_receivers(daemon, count):
    def blocked():
        return sum(n for name, n in daemon.metrics().items() if "receivers_blocked" in name)

    daemon.wait_until(lambda: blocked() == count, f"{count} receivers")


def test_daemons_share_what_matches_and_nothing_else(host, redis, mode):
    settings = redis.store()
    one, two = host(settings), host(settings)
    local = "Registry::counter('other', fn () => new Counter())->add()"
    assert one.value(f"[hits()->add(), map()->set('k', [1]), jobs(1)->send('a')->isOk(), {local}]") == [1, None, True, 1]
    assert two.value(f"[hits()->add(), map()->get('k'), jobs(9)->trySend('b')->isFull(), {local}]") == [2, [1], True, 1]

    sender = two.begin("/", body="jobs()->send('b')->isOk()")
    assert one.value("jobs()->recvMany(2, 60000)") == ["a", "b"]
    assert sender.response().json() is True
    receiver = two.begin("/", body="jobs()->recv()->status()->name")
    wait_for_receivers(two, 1)
    assert one.value("jobs()->close()") is True
    assert receiver.response().json() == "Closed"


def test_a_factory_runs_only_for_a_new_key_and_its_contents_are_kept(host, redis):
    settings = redis.store()
    one, two = host(settings), host(settings)
    filled = "Registry::map('stored.map', function () { $m = new Map(2); $m->set(1, 'one'); return $m; })"
    assert one.value(f"{filled}->count()") == 1
    found = "Registry::global('stored.map', fn () => throw new Exception())"
    assert two.value(f"[{found}->get(1), {found}->maxEntries(), Registry::keys()]") == ["one", 2, ["stored.map"]]
    assert two.value("[Registry::remove('stored.map'), Registry::remove('stored.map')]") == [True, False]
    one.wait_until(lambda: one.value("Registry::keys()") == [], "the removal")
    assert one.value("Registry::counter('stored.map', fn () => new Counter(100))->add(-1)") == 99


def test_compare_and_set_is_atomic_across_daemons(host, redis):
    settings = redis.store()
    daemons = [host(settings) for _ in range(2)]
    add = """array_map(function () {
        do { $n = map()->get('n'); } while (!map()->compareAndSet('n', $n, $n + 1));
        do { $n = hits()->get(); } while (!hits()->compareAndSet($n, $n + 1));
    }, range(1, 50))"""
    for client in [daemon.begin("/", body=add) for daemon in daemons * 2]:
        assert client.response().json() == [None] * 50
    assert daemons[0].value("[map()->get('n'), hits()->get()]") == [200, 200]


def test_other_types_and_handles_are_refused_with_the_reason(host, redis):
    settings = redis.store()
    daemon = host(settings)
    for method in ("mutex", "global"):
        refusal = daemon.value(f"Registry::{method}('stored.lock', fn () => new Mutex())")
        assert refusal.startswith(f'TypeException: Registry::{method}(): "stored.lock" matches "stored.*"')
    for write in ("jobs()->send([new Counter()])", "jobs()->sendMany([1, map()], 9)", "map()->set(1, new Map())"):
        assert "a value in Redis cannot hold a Shared object" in daemon.value(write)
    assert daemon.value("[count(jobs()), map()->count()]") == [0, 0]
    mistaken = host(settings).value("Registry::map('stored.jobs', fn () => new Map())")
    assert mistaken == r'TypeException: Registry::map(): "stored.jobs" is bound to OxPHP\Shared\Channel'


def test_what_format_1_stored_is_read_whole(host, own_redis):
    for *words, last in json.loads(Path(__file__).with_name("stores_format_1.json").read_text()):
        assert "ERR" not in own_redis.command(*words, last=last.encode("latin-1"))
    daemon = host(own_redis.store(prefix="troupe:"))
    items = "[null, false, true, -2, 1.5, \"a\\0\\xff\", [1, [2]], ['k' => 'v', 7 => Suit::Hearts]]"
    assert daemon.value(f"[jobs()->isClosed(), jobs()->recvMany(9, 1) === {items}]") == [True, True]
    assert daemon.value("[map()->get(5), map()->get('5'), map()->get('gone'), map()->count()]") == [1, 2, None, 2]
    assert daemon.value("[map()->maxEntries(), hits()->get()]") == [3, -2]


DAMAGED = "SharedException: The serialized value is damaged"


@pytest.mark.parametrize(
    "stored, error",
    [
        (b"\x02\x00", "SharedException: The stored value is in format 2, which this version of Troupe does not know"),
        (b"", "SharedException: The stored value is in format 0, which this version of Troupe does not know"),
        (b"\x01", DAMAGED),
        (b"\x01\x63", DAMAGED),
        (b"\x01\x00\x00", DAMAGED),
        (b"\x01\x05\xff\xff\xff\xffshort", DAMAGED),
        (b"\x01\x06\xff\xff\xff\x7f", DAMAGED),
        (b"\x01\x09\x00\x00\x00\x00", DAMAGED),
        (b"\x01" + (b"\x06" + struct.pack("<I", 1)) * 100_000 + b"\x00", DAMAGED),
    ],
    ids=["later", "empty", "no-tag", "unknown-tag", "trailing", "long-text", "long-list", "handle", "deep"],
)
def test_a_damaged_or_unknown_value_throws(host, own_redis, stored, error):
    daemon = host(own_redis.store(prefix=""))
    daemon.value("[jobs()->send(1), map()]")
    own_redis.command("LPUSH", "data:stored.jobs", last=stored)
    own_redis.command("HSET", "data:stored.map", "sk", last=stored)
    assert daemon.value("map()->get('k')") == error
    assert daemon.value("jobs()->recv()->value()") == error
    assert daemon.value("jobs()->recv()->value()") == 1
    assert [daemon.value("map()->pop('k')"), daemon.value("map()->swap('k', 1)")] == [error, error]
    assert daemon.value("[map()->count(), jobs()->countUnreadable()]") == [1, 1]
    # An empty text is read as format 0, and is kept so.
    assert own_redis.command("LPOS", "unreadable:stored.jobs", last=stored or b"\0") == "0"


def test_another_daemon_recovers_an_item_that_one_could_not_read(host, redis):
    settings = redis.store()
    old, new = host(settings), host(settings)
    new.value("[eval('enum Added { case A; }'), jobs()->send(Added::A), jobs()->send(2)]")
    assert "Added::A, which is not declared here" in old.value("jobs()->recv()->value()")
    assert old.value("jobs()->recv()->value()") == 2
    assert 'channel "stored.jobs" keeps an item that could not be read' in old.log()
    assert [n for name, n in old.metrics().items() if "items_unreadable_total" in name] == [1]
    assert old.stop() == 0

    receiver = new.begin("/", body="jobs()->recv()->value()->name")
    wait_for_receivers(new, 1)
    assert new.value("jobs()->retryUnreadable()") == 1
    assert receiver.response().json() == "A"


def test_a_damaged_or_unknown_entry_throws(host, own_redis):
    daemon = host(own_redis.store(prefix=""))
    own_redis.command("HSET", "entry:stored.map", "format", "2")
    assert "the entry is in format 2, which is unknown here" in daemon.value("map()")
    own_redis.command("HSET", "entry:stored.jobs", "format", "1", "type", "Channel", "limit", "many")
    assert daemon.value("jobs()") == "SharedException: Registry::channel(): the entry in Redis is damaged"
    daemon.value("hits()")
    own_redis.command("SET", "data:stored.hits", "12")
    assert daemon.value("hits()->add()") == "SharedException: Counter::add(): the counter in Redis is damaged"


def test_a_thousand_waiters_share_two_connections_and_do_not_poll(host, own_redis):
    settings = own_redis.store(timeout="1h")
    daemon = host(settings)
    clients = [daemon.begin("/", body="jobs(1000)->recv()->value()") for _ in range(1000)]
    wait_for_receivers(daemon, 1000)
    assert "connected_clients:3\r" in own_redis.command("INFO", "clients")  # with redis-cli's

    def calls():
        daemon.value("hits()->get()")
        return daemon.metrics()['oxphp_shared_store_calls_total{store="stored.*"}']

    calls()
    before = calls()
    assert daemon.value("oxphp_usleep(300_000)") is None
    assert calls() == before + 1
    assert host(settings).value("jobs()->sendMany(range(1, 1000), 60000)") == 1000
    assert sorted(client.response().json() for client in clients) == list(range(1, 1001))


def test_items_and_the_open_channel_outlast_a_daemon(host, redis):
    daemon = host(redis.store())
    receiver = daemon.begin("/", body="[jobs()->recv()->status()->name, jobs()->send('late')->isOk(), hits()->add()]")
    wait_for_receivers(daemon, 1)
    daemon.terminate()
    assert receiver.response().json() == ["Closed", True, 1]
    assert daemon.stop() == 0
    daemon.start()
    assert daemon.value("[jobs()->isClosed(), jobs()->recv()->value()]") == [False, "late"]


def test_three_daemons_pass_each_item_once_while_one_restarts(app, redis, tmp_path):
    settings = {**redis.store(), "async.workers": 1}
    received = tmp_path / "received"
    received.touch()
    boot = BOOT + f"""
    $jobs = jobs(500);
    for ($n = 0; $n < 8; $n++) {{
        oxphp_async(function () use ($jobs) {{
            $file = fopen('{received}', 'a');
            while (!($result = $jobs->recvTimeout(5))->isClosed()) {{
                $result->isOk() && fwrite($file, sprintf("%6d\\n", $result->value()));
            }}
        }});
    }}
    """
    send = "echo jobs()->sendMany(range($_GET['from'], $_GET['from'] + 999), 600000);"
    daemons = [app(send, boot=boot, settings=settings) for _ in range(3)]

    def count():
        return received.stat().st_size // 7

    for start in range(0, 100_000, 10_000):
        earlier = daemons[0].metrics()["oxphp_requests_total"]
        clients = [daemons[n % 3].begin(f"/?from={start + n * 1000}") for n in range(10)]
        restarts = start in (30_000, 60_000)
        if restarts:
            daemons[0].wait_for_metric("oxphp_requests_total", earlier + 4)
            daemons[0].terminate()
        assert [client.response().text for client in clients] == ["1000"] * 10
        if restarts:
            assert daemons[0].stop() == 0
            daemons[0].start()
    wait_until(lambda: count() >= 100_000, "the last item")
    assert [daemon.stop() for daemon in daemons] == [0] * 3
    assert sorted(map(int, received.read_text().split())) == list(range(100_000))


def leases(redis):
    return int(redis.command("HLEN", "taken:stored.jobs"))


def kill(daemon):
    """Ends its server as `kill -9` does. The keeper starts another."""
    os.kill(daemon.server(), signal.SIGKILL)


def begin_batch(daemon, redis, *parts):
    """Has a receiver take each part in a call of its own, and wait for more before PHP gets any."""
    client = daemon.begin("/", body="jobs()->recvMany(1 + %d, 600000)" % sum(map(len, parts)))
    wait_for_receivers(daemon, 1)
    for count, part in enumerate(parts, 1):
        assert daemon.value(f"jobs()->sendMany({part}, 60000)") == len(part)
        wait_until(lambda: leases(redis) == count, "the lease")
    return client


def test_items_that_php_has_are_acknowledged_and_leave_nothing(host, own_redis):
    daemon = host(own_redis.store(prefix="", timeout="1h"))
    taken = "[jobs()->sendMany([1, 2, 3], 60000), jobs()->recv()->value(), jobs()->recvMany(2, 60000)]"
    assert daemon.value(taken) == [3, 1, [2, 3]]
    wait_until(lambda: own_redis.command("KEYS", "*") == "entry:stored.jobs", "the acknowledgements")


def test_what_a_killed_daemon_had_taken_comes_back_first_and_in_order(host, own_redis):
    settings = own_redis.store(prefix="", timeout="400ms")
    doomed, other = host(settings), host(settings)
    begin_batch(doomed, own_redis, [1, 2], [3], [4, 5])
    kill(doomed)
    other.value("jobs()->send(6)")

    def all_have_lapsed():
        last_end = own_redis.command("ZRANGE", "expiry:stored.jobs", "-1", "-1", "WITHSCORES").split()[1]
        return int(own_redis.command("TIME").split()[0]) * 1000 > int(last_end)

    wait_until(all_have_lapsed, "the end of the leases")
    assert other.value("[jobs()->recvMany(6, 60000), jobs()->tryRecv()->isEmpty()]") == [[1, 2, 3, 4, 5, 6], True]


def test_a_waiter_gets_a_killed_daemons_items_before_the_end_of_a_closed_channel(host, own_redis):
    settings = own_redis.store(prefix="", timeout="400ms")
    doomed, other = host(settings), host(settings)
    begin_batch(doomed, own_redis, [1, 2])
    kill(doomed)
    drain = "[jobs()->close(), jobs()->recv()->value(), jobs()->recv()->value(), jobs()->recv()->status()->name]"
    assert other.value(drain) == [True, 1, 2, "Closed"]


def test_a_lease_is_renewed_while_its_daemon_lives(host, own_redis):
    settings = own_redis.store(prefix="", timeout="400ms")
    holder, other = host(settings), host(settings)
    batch = begin_batch(holder, own_redis, [1, 2])
    waiter = other.begin("/", body="jobs()->recv()->status()->name")

    def lease_end():
        return int(own_redis.command("ZRANGE", "expiry:stored.jobs", "0", "0", "WITHSCORES").split()[1])

    first = lease_end()
    wait_until(lambda: lease_end() > first + 1500, "renewals for more than a term")
    assert other.value("jobs()->close()") is True
    assert [batch.response().json(), waiter.response().json(), leases(own_redis)] == [[1, 2], "Closed", 0]


def test_a_thread_that_crashes_gives_back_its_items_and_their_lease(host, own_redis, faulty):
    daemon = host(own_redis.store(prefix="", timeout="1h"), ini=faulty)
    other = host(own_redis.store(prefix="", timeout="1h"))
    begin_batch(daemon, own_redis, [1, 2])
    assert daemon.post("/", "fault('SIGSEGV')").status == 502
    assert other.value("jobs()->recvMany(2, 60000)") == [1, 2]

    other.value("[eval('enum Added { case A; }'), jobs()->sendMany([3, Added::A, 4], 60000), jobs()->close()]")
    assert daemon.post("/", "[spl_autoload_register(fn () => fault('SIGSEGV')), jobs()->recvMany(3, 60000)]").status == 502
    assert other.value("[jobs()->recvMany(9, 60000), jobs()->countUnreadable()]") == [[3, 4], 1]


def test_a_damaged_lease_is_set_aside(host, own_redis):
    daemon = host(own_redis.store(prefix=""))
    daemon.value("jobs()->send(1)")
    own_redis.command("HSET", "taken:stored.jobs", "damaged", last=b"\xc1")
    own_redis.command("ZADD", "expiry:stored.jobs", "1", "damaged", "1", "missing")
    assert daemon.value("[jobs()->recv()->value(), jobs()->countUnreadable()]") == [1, 1]


def test_a_killed_redis_hangs_no_request_and_the_daemons_recover(host, own_redis):
    settings = own_redis.store()
    daemons = [host(settings) for _ in range(2)]
    work = "[hits()->add(), map()->set('k', 1), jobs(64)->sendTimeout(1, 50), jobs()->recvTimeout(50)] ? 'ok' : ''"
    seen, faults, over = set(), [], threading.Event()

    def load(daemon):
        try:
            while not over.is_set():
                seen.add((daemon, daemon.value(work).split(":")[0]))
        except Exception as fault:
            faults.append(fault)

    def wait_for_all(outcome):
        seen.clear()
        wait_until(lambda: all((each, outcome) in seen for each in daemons), outcome)

    threads = [threading.Thread(target=load, args=[daemon]) for daemon in daemons * 4]
    try:
        for thread in threads:
            thread.start()
        for _ in range(3):
            wait_for_all("ok")
            waiter = daemons[0].begin("/", body="Registry::channel('stored.idle', fn () => new Channel(1))->recv()")
            daemons[0].wait_until(
                lambda: any("receivers_blocked" in k and "idle" in k and n for k, n in daemons[0].metrics().items()), "it"
            )
            own_redis.kill()
            assert waiter.response().json().startswith("SharedException: Channel::recv(): Redis at redis://127.0.0.1:")
            wait_for_all("SharedException")
            for daemon in daemons:
                daemon.wait_for_metric(UP, 0)
                assert daemon.internal("/health").json()["plugins"] == {"store:stored.*": "degraded"}
                assert daemon.internal("/readyz").status == 200
            own_redis.start()
        wait_for_all("ok")
    finally:
        over.set()
        for thread in threads:
            thread.join(PATIENCE)
    assert faults == []
    assert [each.internal("/health").json()["plugins"] for each in daemons] == [{"store:stored.*": "ok"}] * 2


def test_a_silent_redis_ends_calls_and_waits(host, own_redis):
    daemon = host(own_redis.store(timeout="500ms"))
    assert daemon.value("hits()->add()") == 1
    waiter = daemon.begin("/", body="jobs()->recv()")
    wait_for_receivers(daemon, 1)
    own_redis.process.send_signal(signal.SIGSTOP)
    assert "no answer within 500 ms" in daemon.value("hits()->get()")
    assert "no answer within 500 ms" in waiter.response().json()
    own_redis.process.send_signal(signal.SIGCONT)
    daemon.wait_for_metric(UP, 1)
    assert daemon.value("hits()->add()") == 2


def test_a_redis_that_comes_back_empty_has_the_factory_run_again(host, own_redis):
    daemon = host(own_redis.store())
    counter = "Registry::counter('stored.from', fn () => new Counter(100))->add()"
    assert [daemon.value(counter), daemon.value(counter)] == [101, 102]
    own_redis.kill()
    daemon.wait_for_metric(UP, 0)
    own_redis.start()
    daemon.wait_for_metric(UP, 1)
    assert daemon.value(counter) == 101


def test_an_old_consumer_ends_at_a_reload_after_a_reconnection(app, own_redis):
    consumer = """
    oxphp_async(function () {
        while (true) {
            try {
                if (($result = jobs()->recv())->isClosed()) {
                    return mark('ended');
                }
                mark($result->value());
            } catch (OxPHP\\Shared\\SharedException) {
                oxphp_sleep(0.01);
            }
        }
    });
    """
    settings = {**own_redis.store(), "async.workers": 1, "php.drain_timeout": "1h"}
    daemon = app("jobs()->send($_GET['job']);", boot=BOOT + consumer, settings=settings)
    daemon.get("/?job=first")
    daemon.reached("first")
    own_redis.command("CLIENT", "KILL", "TYPE", "pubsub")
    daemon.wait_until(lambda: daemon.log().count("connected to Redis") == 2, "the reconnection")
    daemon.get("/?job=second")
    daemon.reached("second")
    daemon.reload()
    daemon.reached("ended")


def test_a_replica_counts_as_away(host, own_redis):
    daemon = host(own_redis.store())
    assert daemon.value("hits()->add()") == 1
    with socket.create_server(("127.0.0.1", 0)) as silent_primary:
        own_redis.command("REPLICAOF", "127.0.0.1", str(silent_primary.getsockname()[1]))
        assert "READONLY" in daemon.value("hits()->add()")
        daemon.wait_for_metric(UP, 0)
        own_redis.command("REPLICAOF", "NO", "ONE")
    daemon.wait_for_metric(UP, 1)
    assert daemon.value("hits()->add()") == 2


@pytest.fixture
def demote(own_redis):
    """Makes Redis the replica of a primary that never answers, so it keeps what it has."""
    with socket.create_server(("127.0.0.1", 0)) as silent_primary:
        yield lambda: own_redis.command("REPLICAOF", "127.0.0.1", str(silent_primary.getsockname()[1]))


@pytest.mark.parametrize("read", ["hits()->get()", "map()->get('k')", "count(jobs())", "jobs()->tryRecv()->isEmpty()"])
def test_a_replica_serves_no_read(host, own_redis, demote, read):
    daemon = host(own_redis.store(timeout="1h"))
    daemon.value("[hits()->add(), map()->set('k', 1), jobs()]")
    demote()
    assert "READONLY" in str(daemon.value(read))
    daemon.wait_for_metric(UP, 0)


@pytest.mark.parametrize("read_only", ["yes", "no"])
def test_a_replica_is_noticed_with_no_call(host, own_redis, demote, read_only):
    own_redis.command("CONFIG", "SET", "replica-read-only", read_only)
    daemon = host(own_redis.store())
    waiter = daemon.begin("/", body="jobs()->recv()")
    wait_for_receivers(daemon, 1)
    demote()
    assert "replica" in waiter.response().json()
    daemon.wait_for_metric(UP, 0)
    assert "replica" in daemon.value("hits()->get()")


def test_a_full_redis_refuses_new_items_but_takes_back_its_own(host, own_redis):
    daemon = host(own_redis.store(prefix=""))
    daemon.value("jobs()->sendMany([1, 2], 60000)")
    own_redis.command("LPUSH", "data:stored.jobs", last=b"\x01\x63")
    own_redis.command("CONFIG", "SET", "maxmemory", "1")
    assert "OOM" in daemon.value("jobs()->send(3)")
    assert daemon.value("jobs()->recvMany(3, 60000)") == DAMAGED
    assert daemon.value("jobs()->recvMany(2, 60000)") == [1, 2]
    assert daemon.value("[jobs()->retryUnreadable(), count(jobs())]") == [1, 1]


def test_a_flushed_script_is_loaded_again(host, own_redis):
    daemon = host(own_redis.store())
    assert daemon.value("hits()->add()") == 1
    own_redis.command("SCRIPT", "FLUSH")
    assert daemon.value("hits()->add()") == 2


SECRET = "s3cret:@/"


@pytest.mark.parametrize("way", ["url", "password", "file", "user", "unix", "tls"])
def test_each_way_to_log_in_works_and_shows_no_secret(host, tmp_path, certificate, way):
    tls_port, path = free_port(), tmp_path / "s"
    options = ["--requirepass", SECRET, "--unixsocket", path, "--tls-port", tls_port]
    options += ["--tls-cert-file", certificate.cert, "--tls-key-file", certificate.key]
    options += ["--tls-ca-cert-file", certificate.cert]
    options += ["--user", "app", "on", ">" + SECRET, "~p:*", "resetchannels", "&p:events", "+@all"]
    (tmp_path / "password").write_bytes(b"\xef\xbb\xbf" + SECRET.encode() + b"\r\n\r\n")
    files = {"tls_ca": str(certificate.cert), "tls_cert": str(certificate.cert), "tls_key": str(certificate.key)}
    with running_redis(tmp_path, *options) as server:
        plain = f"127.0.0.1:{server.port}/3"
        keys = {
            "url": {"url": f"redis://:s3cret%3A%40%2F@{plain}"},
            "password": {"url": f"redis://{plain}", "password": SECRET},
            "file": {"url": f"redis://{plain}", "password_file": str(tmp_path / "password")},
            "user": {"url": f"redis://app@{plain}", "password": SECRET},
            "unix": {"url": f"unix://{path}?db=3", "password": SECRET},
            "tls": {"url": f"rediss://localhost:{tls_port}/3", "password": SECRET, **files},
        }[way]
        daemon = host(server.store(prefix="p:", **keys))
        assert daemon.value("[hits()->add(), jobs()->send(1)->isOk(), jobs()->recv()->value()]") == [1, True, 1]
        assert server.command("-a", SECRET, "-n", "3", "HGET", "p:entry:stored.hits", "type") == "Counter"
    shown = daemon.value("hits()->get()") + daemon.internal("/config").text + daemon.internal("/metrics").text
    assert "Redis at" in shown and "s3cret" not in shown + daemon.log()


def test_a_wrong_password_and_an_untrusted_server_are_named(host, tmp_path, certificate):
    tls_port = free_port()
    options = ["--requirepass", "right", "--tls-port", tls_port, "--tls-auth-clients", "no"]
    options += ["--tls-cert-file", certificate.cert, "--tls-key-file", certificate.key]
    with running_redis(tmp_path, *options) as server:
        for keys, cause in [
            ({"password": "wrong"}, "the login was refused: WRONGPASS"),
            ({}, "NOAUTH"),
            ({"url": f"rediss://localhost:{tls_port}"}, "its certificate is not trusted: self-signed"),
            ({"url": f"rediss://127.0.0.1:{tls_port}", "tls_ca": str(certificate.cert)}, "IP address mismatch"),
        ]:
            daemon = host(server.store(**keys))
            assert cause in daemon.value("hits()") and cause in daemon.log()
