"""What is published reaches the sockets and event streams that have subscribed."""

import resource

import pytest

from harness.redis import running_redis
from harness.websocket import PING, PONG, WebSocket, frame

UP = 'oxphp_shared_store_up{store="stored.*"}'
USES = r"use Troupe\Topic; use Troupe\WebSocket\Socket;"
CODE = r"""
if (isset($_GET['events'])) {
    Topic::stream(...explode(',', $_GET['events']));
    echo 'dropped';
} elseif (Socket::isRequested()) {
    $socket = Socket::accept();
    array_map($socket->subscribe(...), explode(',', $_GET['topics']));
    $socket->send('ready');
    while (isset($_GET['stay']) && ($code = $socket->receive()) !== null) {
        eval("use Troupe\Topic; $code;");
    }
} else {
    try {
        eval('use Troupe\Topic;' . file_get_contents('php://input') . ';');
    } catch (Throwable $thrown) {
        echo $thrown::class;
    }
}
"""


@pytest.fixture
def site(app):
    """Starts a daemon whose `run()` runs PHP code, and gives the class of what it threw."""

    def start(settings=None, **options):
        daemon = app(CODE, boot=USES, settings=settings, **options)
        daemon.run = lambda code: daemon.post("/", code).text
        return daemon

    return start


def subscriber(daemon, topics, stay=False):
    client = WebSocket(daemon, f"/?topics={topics}" + "&stay" * stay)
    assert client.receive() == "ready"
    return client


def event_stream(daemon, topics, headers=None):
    before = daemon.metrics()["oxphp_topic_streams"]
    stream = daemon.begin(f"/?events={topics}", headers)
    stream.head = stream.response(head_only=True).headers
    daemon.wait_for_metric("oxphp_topic_streams", before + 1)
    return stream


def read_events(stream, count):
    text = b""
    while text.count(b"\n\n") < count:
        chunk = stream.chunk()
        assert chunk
        text += chunk
    return text.decode()


def test_a_request_publishes_to_the_subscribers_of_that_topic_in_order(site, mode):
    daemon = site()
    both, others = subscriber(daemon, "a,b"), [subscriber(daemon, "b") for _ in range(8)]
    assert daemon.run(r"Topic::publish('a', 'text'); Topic::publish('b', chr(255)); Topic::publish('none', ''); Topic::publish('b', 'c', binary: true)") == ""
    assert [both.receive() for _ in range(3)] == ["text", b"\xff", b"c"]
    daemon.run("foreach (range(0, 999) as $n) Topic::publish('b', \"$n\")")
    for each in others:
        assert [each.receive() for _ in range(1002)] == [b"\xff", b"c", *map(str, range(1000))]
    assert daemon.metrics()["oxphp_topic_messages_total"] == 1004


def test_a_task_and_a_job_publish(site, mode, tmp_path):
    daemon = site(
        {"async.workers": 1, "async.bootstrap": "public/boot.php", "state_dir": str(tmp_path)},
        files={"boot.php": r"<?php function announce(string $text): void { Troupe\Topic::publish('a', $text); }"},
    )
    client = subscriber(daemon, "a")
    assert (daemon.run("oxphp_async_await(oxphp_async(fn () => Topic::publish('a', 'task')))"), client.receive()) == ("", "task")
    assert (daemon.run(r"Troupe\Jobs\Queue::named('default')->push('announce', ['job'])"), client.receive()) == ("", "job")


def test_a_handler_spares_its_own_socket_and_unsubscribes(site):
    daemon = site()
    own, other = subscriber(daemon, "a", stay=True), subscriber(daemon, "a")
    own.send("Topic::publish('a', '1', except: $socket); Topic::publish('a', '2'); $socket->unsubscribe('a'); Topic::publish('a', '3'); $socket->send('end')")
    assert ([own.receive() for _ in range(2)], [other.receive() for _ in range(3)]) == (["2", "end"], ["1", "2", "3"])


def test_a_socket_with_no_php_drops_what_it_is_sent_and_answers_pings(app):
    daemon = app("$socket = Socket::accept(); $socket->subscribe('a'); gate('busy');", boot=USES)
    client = WebSocket(daemon).send(bytes(70_000))
    daemon.open("busy")
    assert client.send(bytes(1 << 20)).write(frame(PING, b"a")).next() == (PONG, b"a")
    assert client.close().closing()[0] == 1000


def test_a_socket_with_no_php_closes_with_its_last_subscription(site):
    daemon = site()
    client = subscriber(daemon, "a", stay=True)
    client.send("class Kept { public static object $socket; } Kept::$socket = $socket; $socket->send('kept'); unset($_GET['stay'])")
    assert client.receive() == "kept"
    assert (daemon.run("Kept::$socket->unsubscribe('a')"), client.closing()[0]) == ("", 1000)


def test_what_could_not_be_sent_whole_is_refused(site):
    daemon = site({"websockets.max_message_bytes": "1KiB"})
    for arguments in ["'', 'a'", '"a\\nb", "a"', "'pusher:a', 'a'", "'a', str_repeat('a', 1025)", "'a', chr(255), binary: false", "'a', 'a', event: \"a\\rdata: b\""]:
        assert daemon.run(f"Topic::publish({arguments})") == "ValueError", arguments


def test_subscribers_that_do_not_read_are_dropped_and_the_others_miss_nothing(site):
    daemon = site()
    slow, _, keen = subscriber(daemon, "a"), event_stream(daemon, "a"), subscriber(daemon, "a")
    for n in range(200):
        daemon.run(f"Topic::publish('a', str_pad('{n}', 200_000))")
        assert int(keen.receive()) == n
    metrics = daemon.metrics()
    assert [metrics[f"oxphp_{name}"] for name in ("slow_subscribers_total", "websockets", "topic_streams")] == [2, 1, 0]
    with pytest.raises(ConnectionResetError):
        while True:
            slow.receive()


# Server-sent events


@pytest.mark.http_versions()
def test_an_event_stream_follows_its_topics_with_no_php(site, mode):
    daemon = site({"php.max_fibers": 1})
    stream = event_stream(daemon, "a,b", {"Accept-Encoding": "gzip, br"})
    assert stream.head["Content-Type"].startswith("text/event-stream") and stream.head["Content-Encoding"] is None
    daemon.run(r"""Topic::publish('a', "1\n\nevent: x\r\n2\r3"); Topic::publish('a', chr(255)); Topic::publish('b', '4', event: 'tick')""")
    assert read_events(stream, 2) == "data: 1\ndata: \ndata: event: x\ndata: 2\ndata: 3\n\nevent: tick\ndata: 4\n\n"
    # With HTTP/1.1, only a write tells a client that has gone from one that has half closed.
    stream.close()
    daemon.run("Topic::publish('a', '5')")
    daemon.wait_for_metric("oxphp_topic_streams", 0)


@pytest.mark.http_versions()
def test_an_event_stream_may_begin_with_the_script_s_events_and_ends_whole_at_a_stop(app):
    daemon = app(r"header('Content-Type: text/event-stream'); echo 'retry: 5', PHP_EOL, PHP_EOL; Troupe\Topic::stream('a');", settings={"websockets.ping_after": "50ms"})
    stream = event_stream(daemon, "a")
    assert read_events(stream, 2).startswith("retry: 5\n\n:\n\n")
    daemon.terminate()
    assert set(iter(stream.chunk, b"")) <= {b":\n\n"}


# Other servers


def test_topics_that_match_a_store_cross_hosts(site, redis):
    settings = redis.store()
    one, two = site(settings), site(settings, mode="classic")
    for each in (one, two):
        each.wait_for_metric(UP, 1)
    near, far, stream = subscriber(one, "stored.a,local", stay=True), subscriber(two, "stored.a,local"), event_stream(two, "stored.a")
    near.send(r"""Topic::publish('local', 'here'); Topic::publish('stored.a', "\0\xff\n"); Topic::publish('stored.a', "a\nb", $socket, event: 'e')""")
    assert [far.receive(), far.receive(), read_events(stream, 1)] == [b"\0\xff\n", "a\nb", "event: e\ndata: a\ndata: b\n\n"]
    two.run("Topic::publish('stored.a', 'back')")
    assert [near.receive() for _ in range(3)] == ["here", b"\0\xff\n", "back"]


def test_while_redis_is_away_publishing_throws_and_subscribers_stay(site, tmp_path):
    with running_redis(tmp_path) as redis:
        daemon = site(redis.store())
        daemon.wait_for_metric(UP, 1)
        client = subscriber(daemon, "stored.a,local")
        redis.kill()
        daemon.wait_for_metric(UP, 0)
        assert daemon.run("Topic::publish('local', 'here'); Topic::publish('stored.a', 'lost')") == r"Troupe\TopicException"
        redis.start()
        daemon.wait_for_metric(UP, 1)
        assert daemon.run("Topic::publish('stored.a', 'back')") == ""
        assert [client.receive(), client.receive()] == ["here", "back"]


@pytest.mark.parametrize("topic", ["local", "stored.a"])
def test_messages_cross_between_the_servers_of_a_reload_once_each(site, redis, topic):
    # So long that the oldest sockets are all but sure to be open still.
    daemon = site(redis.store() | {"php.drain_timeout": "1d"})
    clients = []
    for reloads in range(3):
        assert reloads == 0 or "reloaded" in daemon.reload()
        daemon.wait_for_metric(UP, 1)
        clients.append(subscriber(daemon, topic, stay=True))
    assert len(daemon.servers()) == 3
    for n, sender in enumerate(clients * 2):
        sender.send(f"Topic::publish('{topic}', '{n}')")
        assert [each.receive() for each in clients] == [str(n)] * 3


def test_subscribers_with_no_php_hear_the_new_server_until_they_are_sent_to_it(site, mode):
    daemon = site({"php.drain_timeout": "1d"})
    client, stream = subscriber(daemon, "a"), event_stream(daemon, "a")
    daemon.reload()
    daemon.run("Topic::publish('a', 'new')")
    assert (client.receive(), read_events(stream, 1)) == ("new", "data: new\n\n")
    client.connection.close()
    stream.reset()
    daemon.server()


def test_a_reload_ends_subscribers_with_no_php(site):
    daemon = site({"php.drain_timeout": "300ms"})
    client, stream = subscriber(daemon, "a"), event_stream(daemon, "a")
    daemon.reload()
    assert (client.closing()[0], stream.chunk()) == (1012, b"")


# Memory


@pytest.fixture
def many_files():
    before = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (before[1], before[1]))
    yield
    resource.setrlimit(resource.RLIMIT_NOFILE, before)


def test_ten_thousand_idle_subscribers_cost_at_most_20_kb_each(site, many_files, frees_at_once):
    daemon = site({"http.max_connections": 11_000})
    subscriber(daemon, "a")
    before = daemon.memory()
    clients = [subscriber(daemon, "a") for _ in range(10_000)]
    daemon.run("Topic::publish('a', 'to all')")
    assert {each.receive() for each in clients} == {"to all"}
    assert (daemon.memory() - before) / len(clients) <= 20_000
