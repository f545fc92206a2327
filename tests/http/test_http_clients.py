"""Guzzle and Symfony's HttpClient, with many transfers at once. Each daemon has one worker thread."""

import itertools

import pytest
from harness.debian_php import libraries

# Each `fetch()` gets all of its paths at once. It calls `$note` from every kind of callback that the
# client has, and `start()` leaves a transfer under way.
GUZZLE = r"""
require 'GuzzleHttp/autoload.php';
function client() { return new GuzzleHttp\Client(['base_uri' => getenv('UPSTREAM')]); }
function start($client, string $path, Closure $note) {
    return $client->getAsync($path, ['on_headers' => $note, 'on_stats' => $note, 'progress' => function () use ($note) { $note(); }])
        ->then(function ($response) use ($note) { $note(); return (string) $response->getBody(); }, $note);
}
function fetch($client, array $paths, Closure $note): array {
    $calls = array_map(fn ($path) => fn () => start($client, $path, $note), $paths);
    return GuzzleHttp\Pool::batch($client, $calls, ['fulfilled' => $note]);
}
"""
SYMFONY = r"""
require 'Symfony/Component/HttpClient/autoload.php';
function client() { return new Symfony\Component\HttpClient\%s(['base_uri' => getenv('UPSTREAM')], 100); }
function start($client, string $path, Closure $note) {
    return $client->withOptions(['on_progress' => $note])->request('GET', $path);
}
function fetch($client, array $paths, Closure $note): array {
    $responses = array_map(fn ($path) => start($client, $path, $note), $paths);
    foreach ($client->stream($responses) as $chunk) $note();
    return array_map(fn ($response) => $response->getContent(), $responses);
}
"""
CLIENTS = {"guzzle": GUZZLE, "symfony curl": SYMFONY % "CurlHttpClient", "symfony native": SYMFONY % "NativeHttpClient"}
CURL_CLIENTS = ["guzzle", "symfony curl"]
WARM = "$client = client(); fetch($client, ['/warm'], fn () => null);"

# `$note` complains in the response of any other request that it runs in.
START = """
$who = $_GET['who'];
$note = function () use ($who) { if ($_GET['who'] !== $who) echo "[a callback of $who]"; };
"""


@pytest.fixture(scope="session", params=["bookworm", "forky"])
def include_path(request):
    if request.param == "bookworm":
        return "/usr/share/php"
    return str(libraries(request.param, "php-guzzlehttp-guzzle", "php-symfony-http-client"))


@pytest.fixture(params=CLIENTS)
def client(request):
    return request.param


@pytest.fixture
def calling(app, upstream, include_path, client):
    def start(code, boot="$client = client();", **options):
        return app(
            "global $client;" + START + code,
            boot=CLIENTS[client] + boot,
            env={"UPSTREAM": upstream.url, "RUNTIME_HOOKS": "all"},
            ini={"include_path": include_path, "error_reporting": "E_ALL & ~E_DEPRECATED"},
            **options,
        )

    return start


def arrival(daemon, upstream, path):
    daemon.wait_until(lambda: path in upstream.arrived, f"a request for {path}")


@pytest.mark.parametrize(
    "boot, made",
    [("", "client()"), (WARM, "$client"), ("", "$client ??= client()")],
    ids=["one each", "made at boot", "made by the first"],
)
def test_requests_overlap_and_each_has_its_own_responses_and_callbacks(calling, client, boot, made):
    # NativeHttpClient waits for the headers of one response before it sends the next request.
    each = 1 if client == "symfony native" else 3
    daemon = calling(
        f"""
        $paths = array_map(fn ($n) => $n <= {each} ? "/together/{10 * each}/$who-$n" : "/$who-$n", range(1, 5));
        $waits = function () use ($note) {{ $note(); usleep(1); $note(); }};
        echo implode(' ', fetch({made}, $paths, $waits));
        """,
        boot,
    )
    for _ in range(2):
        answers = daemon.get_all(f"/?who={who}" for who in range(10))
        assert [answer.text for answer in answers] == [" ".join(f"{who}-{n}" for n in range(1, 6)) for who in range(10)]


def test_a_request_does_not_wait_for_the_transfers_of_another(calling, upstream):
    daemon = calling("echo fetch($client, [$_GET['path']], $note)[0];")
    slow = daemon.begin("/?who=slow&path=/held/slow")
    arrival(daemon, upstream, "/held/slow")
    assert daemon.get("/?who=quick&path=/quick").text == "quick"
    upstream.release.set()
    assert slow.response().text == "slow"


def test_a_request_that_waits_in_a_callback_holds_up_no_other(calling):
    daemon = calling("echo fetch($client, [\"/$who\"], fn () => $who === 'a' && gate('a'))[0];")
    first = daemon.begin("/?who=a")
    daemon.reached("a")
    assert daemon.get("/?who=b").text == "b"
    daemon.open("a")
    assert first.response().text == "a"


def test_a_transfer_that_is_left_behind_runs_in_no_later_request(calling, client, request):
    if client == "symfony curl":
        # Its destructor ends in a fatal error as the worker stops.
        request.getfixturevalue("no_leak_check")
    daemon = calling(
        """
        if ($who === 'leaver') return $GLOBALS['left'] = start($client, '/left', $note);
        gc_collect_cycles();
        echo implode(fetch($client, ["/$who"], $note));
        """
    )
    assert [daemon.get(f"/?who={who}").text for who in ["leaver", "a", "b"]] == ["", "a", "b"]


@pytest.mark.parametrize("client", ["symfony curl", "symfony native"])
def test_a_response_that_is_garbage_is_finished_in_its_own_request(calling):
    daemon = calling(
        """
        if ($who === 'owner') {
            $garbage = (object) [start($client, '/unread', $note)];
            $garbage->cycle = $garbage;
            $response = WeakReference::create($garbage->{0});
            unset($garbage);
            gate('owner');
        }
        gc_collect_cycles();
        echo $who, isset($response) && $response->get() ? ' has leaked' : '';
        """
    )
    owner = daemon.begin("/?who=owner")
    daemon.reached("owner")
    assert daemon.get("/?who=other").text == "other"
    daemon.open("owner")
    assert owner.response().text == "owner"


def test_a_request_that_times_out_leaves_the_client_fit_for_use(calling, upstream):
    daemon = calling("echo fetch($client, [$_GET['path']], $note)[0];", settings={"php.request_timeout": "500ms"})
    assert daemon.get("/?who=late&path=/held/late").status == 504
    upstream.release.set()
    assert daemon.get("/?who=next&path=/fresh").text == "fresh"


def test_a_request_that_exits_in_any_callback_leaves_the_client_fit_for_use(calling):
    daemon = calling(
        """
        $calls = 0;
        echo fetch($client, ["/$who"], function () use (&$calls) { if (++$calls == ($_GET['at'] ?? 0)) exit; })[0];
        """
    )
    for at in itertools.count(1):
        has_exited = daemon.get(f"/?who=leaver&at={at}").text != "leaver"
        assert daemon.get("/?who=next").text == "next"
        if not has_exited:
            break
    assert at > 2


@pytest.mark.parametrize("client", CURL_CLIENTS)
def test_a_shared_client_keeps_its_connection(calling):
    daemon = calling("echo fetch($client, ['/port'], $note)[0];", WARM)
    assert len({int(daemon.get("/?who=a").text) for _ in range(3)}) == 1


def test_executor_tasks_overlap_on_their_requests_client(calling, mode):
    daemon = calling(
        r"""
        $pool = Troupe\Concurrent\Executors::common();
        $calls = array_map(fn ($n) => $pool->submit(fn () => fetch($client, ["/together/3/$n"], fn () => null)[0]), [1, 2, 3]);
        foreach ($calls as $call) echo $call->get();
        """
    )
    assert daemon.get("/?who=a").text == "123"


@pytest.mark.parametrize("client", ["symfony curl", "symfony native"])
def test_a_logger_that_is_set_at_boot_is_used(calling):
    daemon = calling(
        "fetch($client, ['/logged'], $note);",
        r"""
        ($client = client())->setLogger(new class extends Psr\Log\AbstractLogger {
            public function log($level, $message, array $context = []): void { echo strtok($message, ' '); }
        });
        """,
    )
    assert daemon.get("/?who=a").text == "Request:Response:"


@pytest.mark.parametrize("client", ["guzzle"])
def test_a_shared_handler_can_be_driven_by_hand(calling):
    daemon = calling(
        r"""
        $promise = start($client, "/together/2/$who", $note);
        while ($promise->getState() === 'pending') $GLOBALS['handler']->tick();
        echo $promise->wait();
        """,
        r"""
        $handler = new GuzzleHttp\Handler\CurlMultiHandler(['select_timeout' => 1]);
        $client = new GuzzleHttp\Client(['base_uri' => getenv('UPSTREAM'), 'handler' => $handler]);
        """,
    )
    assert [answer.text for answer in daemon.get_all(["/?who=a", "/?who=b"])] == ["a", "b"]
