"""The `curl` hook. Each daemon has one worker thread, so whatever overlaps has suspended."""

import socket

import pytest
from harness.upstream import running_upstream

HELPERS = r"""
function handle(string $path, array $options = []) {
    $handle = curl_init(getenv('UPSTREAM') . $path);
    curl_setopt_array($handle, [CURLOPT_RETURNTRANSFER => true] + $options);
    return $handle;
}
function in_multi($handle, $multi = null) {
    $multi ??= curl_multi_init();
    curl_multi_add_handle($multi, $handle);
    do {
        curl_multi_exec($multi, $running);
    } while ($running && curl_multi_select($multi, 60) >= 0);
    curl_multi_remove_handle($multi, $handle);
    return curl_multi_getcontent($handle);
}
"""
GUZZLE = """
require '/usr/share/php/GuzzleHttp/autoload.php';
function client() { return new GuzzleHttp\\Client(['base_uri' => getenv('UPSTREAM')]); }
$client = client();
"""
PLAIN = {"curl_exec": "curl_exec(handle($path))", "curl_multi": "in_multi(handle($path))"}
CLIENTS = PLAIN | {
    "guzzle": "client()->get($path)->getBody()",
    "guzzle async": "client()->getAsync($path)->wait()->getBody()",
    "one guzzle": "$GLOBALS['client']->get($path)->getBody()",
    "one guzzle async": "$GLOBALS['client']->getAsync($path)->wait()->getBody()",
}


@pytest.fixture
def hooked(app, upstream):
    def start(code, boot="", hooks="curl", ini=None, url=upstream.url, **options):
        return app(
            "$path = $_GET['path'] ?? '';\n" + code,
            boot=HELPERS + boot,
            env={"UPSTREAM": url, "RUNTIME_HOOKS": hooks},
            ini={"include_path": "/usr/share/php", "error_reporting": "E_ALL & ~E_DEPRECATED", **(ini or {})},
            **options,
        )

    return start


def arrival(daemon, upstream, path):
    daemon.wait_until(lambda: path in upstream.arrived, f"a request for {path}")


@pytest.mark.parametrize("client", CLIENTS)
def test_a_hundred_requests_wait_at_once(hooked, client):
    daemon = hooked(f"echo {CLIENTS[client]};", GUZZLE)
    assert daemon.get("/?path=/warm").text == "warm"
    answers = daemon.get_all(f"/?path=/together/100/{n}" for n in range(100))
    assert [answer.text for answer in answers] == [str(n) for n in range(100)]


@pytest.mark.parametrize("client", ["curl_exec", "guzzle async"])
def test_a_hundred_requests_wait_at_once_over_https(hooked, certificate, client):
    with running_upstream(certificate) as secure:
        daemon = hooked(f"echo {CLIENTS[client]};", GUZZLE, ini={"curl.cainfo": str(certificate.cert)}, url=secure.url)
        assert daemon.get("/?path=/warm").text == "warm"
        answers = daemon.get_all(f"/?path=/together/100/{n}" for n in range(100))
    assert [answer.text for answer in answers] == [str(n) for n in range(100)]


def test_a_certificate_that_is_not_trusted_is_refused(hooked, certificate):
    with running_upstream(certificate) as secure:
        daemon = hooked("echo json_encode([curl_exec($handle = handle('/')), curl_errno($handle)]);", url=secure.url)
        assert (daemon.get().json(), secure.arrived) == ([False, 60], [])


def test_executor_tasks_overlap_without_the_setting(hooked, mode):
    daemon = hooked(
        r"""
        $pool = Troupe\Concurrent\Executors::common();
        $calls = array_map(fn ($n) => $pool->submit(fn () => curl_exec(handle("/together/3/$n"))), [1, 2, 3]);
        foreach ($calls as $call) echo $call->get();
        """,
        hooks="sleep",
    )
    assert daemon.get("/").text == "123"


@pytest.mark.parametrize("first", ["$multi = curl_multi_init();", "$handle = handle('/held/left');"], ids=["multi", "easy"])
@pytest.mark.parametrize("freed", ["", "unset($multi, $handle); gc_collect_cycles();"], ids=["at the end", "by the collector"])
def test_an_unfinished_transfer_calls_nothing_back_as_it_is_freed(hooked, mode, first, freed):
    daemon = hooked(
        first
        + """
        $multi ??= curl_multi_init();
        $handle ??= handle('/held/left');
        $note = function () use ($multi, &$left) { echo $left; };
        curl_setopt_array($handle, [CURLOPT_NOPROGRESS => false, CURLOPT_PROGRESSFUNCTION => $note]);
        curl_setopt_array($handle, [CURLOPT_VERBOSE => true, CURLOPT_DEBUGFUNCTION => $note]);
        unset($note);
        curl_multi_add_handle($multi, $handle);
        while (!curl_getinfo($handle, CURLINFO_REQUEST_SIZE)) curl_multi_exec($multi, $running);
        $left = 'called back';
        echo 'answered';
        """
        + freed
    )
    assert [daemon.get("/").text for _ in range(2)] == ["answered"] * 2
    daemon.terminate()
    assert daemon.wait() == 0 and "Fatal" not in daemon.log()


def test_a_handle_keeps_its_connection(hooked):
    daemon = hooked("echo curl_exec($GLOBALS['kept']);", "$kept = handle('/port');")
    ports = {int(daemon.get("/").text) for _ in range(3)}
    assert len(ports) == 1


@pytest.mark.parametrize("hooks", ["sleep", "curl"])
def test_errors_and_timeouts_are_native(hooked, hooks):
    daemon = hooked(
        """
        foreach ([[CURLOPT_TIMEOUT_MS => 50], [CURLOPT_URL => $_GET['closed']]] as $options) {
            $handle = handle('/held/never', $options);
            $seen[] = [curl_exec($handle), curl_errno($handle), substr(curl_error($handle), 0, 17)];
        }
        curl_multi_add_handle($multi = curl_multi_init(), handle('/held/never'));
        do curl_multi_exec($multi, $running); while ($ready = curl_multi_select($multi, 0.05));
        echo json_encode([...$seen, $ready, $running]);
        """,
        hooks=hooks,
    )
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        answer = daemon.get(f"/?closed=127.0.0.1:{closed.getsockname()[1]}")
    assert answer.json() == [[False, 28, "Operation timed o"], [False, 7, "Failed to connect"], 0, 1]


def test_callbacks_run_in_their_own_request_and_may_wait(hooked):
    daemon = hooked(
        """
        curl_exec(handle($path, [CURLOPT_WRITEFUNCTION => function ($handle, $data) {
            curl_setopt($handle, CURLOPT_PRIVATE, 'mine');
            echo $data, ' ', curl_exec(handle("/together/2/inner")), ' ', $_GET['path'];
            return strlen($data);
        }]));
        """
    )
    answers = daemon.get_all(["/?path=/a", "/?path=/b"])
    assert [answer.text for answer in answers] == ["a inner /a", "b inner /b"]


@pytest.mark.parametrize("death", ["throw new Exception()", "exit", "eval('function strlen() {}')"])
def test_a_callback_that_dies_leaves_the_handle_to_others(hooked, death, request):
    if "eval" in death:
        request.getfixturevalue("no_leak_check")
    daemon = hooked(
        f"""
        global $kept;
        curl_setopt($kept, CURLOPT_HEADERFUNCTION, fn ($_, $line) => $path ? {death} : strlen($line));
        echo curl_exec($kept);
        """,
        "$kept = handle('/fine');",
    )
    assert daemon.get("/?path=die").status == (200 if death == "exit" else 500)
    assert daemon.get("/").text == "fine"


@pytest.mark.parametrize("call", ["curl_exec", "in_multi"])
def test_a_time_limit_ends_the_wait_and_the_late_reply_is_never_read(hooked, upstream, call):
    daemon = hooked(
        f"""
        global $kept;
        curl_setopt($kept, CURLOPT_URL, getenv('UPSTREAM') . $path);
        echo {call}($kept);
        """,
        "$kept = handle('');",
        settings={"php.request_timeout": "1s"},
    )
    assert daemon.get("/?path=/held/late").status == 504
    upstream.release.set()
    assert daemon.get("/?path=/fresh").text == "fresh"


@pytest.mark.parametrize("client", PLAIN)
def test_a_cancellation_ends_the_wait(hooked, upstream, client):
    daemon = hooked(
        f"""
        $task = oxphp_async(function () use ($path) {{
            try {{
                {PLAIN[client]};
            }} catch (OxPHP\\Async\\AsyncException) {{
                mark('cancelled');
            }}
        }});
        gate('sent');
        oxphp_async_await($task, 0.001);
        """,
        settings={"async.workers": 1},
    )
    daemon.begin("/?path=/held/never")
    arrival(daemon, upstream, "/held/never")
    daemon.open("sent")
    daemon.reached("cancelled")


SHARING = """
global $kept;
if (!$path) return print(curl_getinfo($kept, CURLINFO_EFFECTIVE_URL));
mark(basename($path));
try {
    curl_setopt($kept, CURLOPT_URL, getenv('UPSTREAM') . $path);
    echo %s($kept);
} catch (OxPHP\\Async\\AsyncException $refusal) {
    echo $refusal->getMessage();
}
"""


@pytest.mark.parametrize("call", ["curl_exec", "in_multi"])
def test_requests_take_turns_with_a_handle_but_getters_never_wait(hooked, upstream, call):
    daemon = hooked(SHARING % call, "$kept = handle('');")
    first = daemon.begin("/?path=/held/first")
    arrival(daemon, upstream, "/held/first")
    others = [daemon.begin(f"/?path=/{n}") for n in range(5)]
    for n in range(5):
        daemon.reached(n)
    assert daemon.get("/").text == upstream.url + "/held/first"
    upstream.release.set()
    assert [each.response().text for each in [first, *others]] == ["first", *"01234"]


def test_the_wait_for_a_handle_is_bounded(hooked, upstream):
    daemon = hooked(SHARING % "curl_exec", "$kept = handle('');", ini={"default_socket_timeout": "1"})
    first = daemon.begin("/?path=/held/first")
    arrival(daemon, upstream, "/held/first")
    assert "curl_setopt(): another request or task is still using" in daemon.get("/?path=/second").text
    upstream.release.set()
    assert first.response().text == "first"


def test_a_contended_multi_exec_returns_without_doing_anything(hooked, upstream):
    daemon = hooked(
        """
        global $multi;
        echo $path ? in_multi(handle($path), $multi) : json_encode([curl_multi_exec($multi, $running), $running]);
        """,
        "$multi = curl_multi_init();",
    )
    first = daemon.begin("/?path=/held/first")
    arrival(daemon, upstream, "/held/first")
    assert daemon.get("/").json() == [0, 1]
    upstream.release.set()
    assert first.response().text == "first"


def test_a_guzzle_that_has_run_dry_lets_a_waiting_request_add_its_transfer(hooked, upstream):
    daemon = hooked(f"mark(basename($path)); echo {CLIENTS['one guzzle async']};", GUZZLE)
    first = daemon.begin("/?path=/held/first")
    arrival(daemon, upstream, "/held/first")
    second = daemon.begin("/?path=/second")
    daemon.reached("second")
    upstream.release.set()
    assert [first.response().text, second.response().text] == ["first", "second"]
