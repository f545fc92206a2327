"""Streams, early finishes, clients that leave, and time limits."""

import pytest

pytestmark = pytest.mark.http_versions

EVENTS = "header('Content-Type: text/event-stream');"


@pytest.mark.parametrize(
    "start, flush",
    [
        ("", "oxphp_stream_flush();"),
        ("oxphp_stream_start();", "flush();"),
        (EVENTS, "flush();"),
        ("header('X-Accel-Buffering: no');", "flush();"),
    ],
)
def test_each_flush_of_a_stream_reaches_the_client(app, mode, start, flush, http_version):
    daemon = app(f"{start} echo 'one'; {flush} gate('first'); echo json_encode(oxphp_is_streaming());")
    client = daemon.begin("/", {"Accept-Encoding": "gzip"})
    head = client.response(head_only=True)
    coding = "chunked" if http_version == "1.1" else None
    assert (head.status, head.headers["Transfer-Encoding"], client.chunk()) == (200, coding, b"one")
    daemon.open("first")
    assert [client.chunk(), client.chunk()] == [b"true", b""]
    assert client.request("GET", "/").text == "onetrue"


def test_other_responses_are_held_until_the_end(app, mode):
    daemon = app(
        """
        isset($_GET['start']) ? oxphp_stream_start() : flush();
        echo json_encode([headers_sent(), oxphp_is_streaming()]);
        """
    )
    answers = daemon.get_all(["/", "/?start"])
    assert [each.json() for each in answers] == [[True, False], [False, True]]
    assert all("Content-Length" in each.headers for each in answers)


def test_a_flush_waits_for_a_slow_client(app, mode, frees_at_once):
    daemon = app(
        """
        if (isset($_GET['other'])) {
            return print $GLOBALS['sent'];
        }
        for ($n = 1; $n <= 2000; $GLOBALS['sent'] = $n++) {
            echo str_repeat('x', 50000);
            oxphp_stream_flush();
            $n === 60 && mark('filling');
        }
        """
    )
    before = daemon.memory("VmHWM")
    client = daemon.begin("/")
    daemon.reached("filling")
    if mode == "worker":
        # The worker can only answer once the stream has had to wait.
        assert int(daemon.get("/?other").text) < 500
    assert len(client.response().body) == 100_000_000
    assert daemon.memory("VmHWM") - before < 30 << 20


@pytest.mark.parametrize("finish", ["oxphp_finish_request", "fastcgi_finish_request"])
def test_a_script_runs_on_after_it_has_finished_its_response(app, mode, finish):
    daemon = app(
        f"""
        ob_start(fn ($text) => strtoupper($text));
        echo 'done';
        $first = {finish}();
        gate('after');
        echo 'dropped';
        mark(json_encode([$first, {finish}(), oxphp_stream_flush(), oxphp_stream_start()]));
        """
    )
    assert daemon.get("/").text == "DONE"
    daemon.open("after")
    daemon.reached("[true,false,false,false]")


def leave(daemon, client):
    daemon.reached("client")
    client.reset()
    daemon.wait_for_metric("oxphp_active_connections", 0)
    daemon.open("client")


LEAVING = """
    ignore_user_abort(isset($_GET['ignore']));
    register_shutdown_function(function () { echo 'more'; flush(); mark('shutdown' . connection_aborted()); });
    try {
        %s
        gate('client');
        echo 'unread';
        flush();
        mark('went-on');
    } finally {
        mark('finally');
    }
"""


@pytest.mark.parametrize("ignore", ["", "?ignore"])
@pytest.mark.parametrize("start", ["oxphp_stream_flush();", ""], ids=["stream", "held"])
def test_a_client_that_leaves_ends_a_stream_or_a_classic_request(app, mode, start, ignore):
    daemon = app(LEAVING % start)
    leave(daemon, daemon.begin("/" + ignore))
    daemon.reached("shutdown1")
    goes_on = bool(ignore) or (mode == "worker" and not start)
    assert (daemon.has_reached("went-on"), daemon.has_reached("finally")) == (goes_on, goes_on)


def test_a_stream_that_dies_is_cut_off(app, mode):
    daemon = app("echo 'one'; oxphp_stream_flush(); throw new Exception();")
    with pytest.raises(EOFError):
        daemon.get("/")


def test_shutdown_ends_a_stream_at_its_wait(app, mode):
    daemon = app(EVENTS + "echo 'one'; flush(); oxphp_sleep(1000);")
    client = daemon.begin("/")
    client.response(head_only=True)
    assert client.chunk() == b"one"
    daemon.terminate()
    assert client.chunk() == b""
    daemon.wait_for_log(r"Request cancelled \(shutdown\) in \S+/index.php on line [1-9]")


def test_an_endless_stream_ends_for_head(app, mode):
    daemon = app("register_shutdown_function(fn () => mark('ended')); while (oxphp_stream_flush());")
    assert daemon.request("HEAD", "/").status == 200
    daemon.reached("ended")


def test_a_time_limit_ends_only_its_own_request(app, mode):
    daemon = app(
        """
        register_shutdown_function(fn () => print connection_status());
        set_time_limit($_GET['limit']);
        match ($_GET['work']) { 'sleep' => oxphp_sleep(1000), 'gate' => gate('patient'), 'spin' => spin() };
        """,
        boot="function spin() { for (;;); }",
        settings={"php.workers": 1 if mode == "worker" else 3},
    )
    patient = daemon.begin("/?limit=0&work=gate")
    daemon.reached("patient")
    late = daemon.get_all(["/?limit=1&work=sleep", "/?limit=1&work=spin"])
    assert [(each.status, each.text) for each in late] == [(504, "2")] * 2
    daemon.wait_for_log("Maximum execution time of 1 second exceeded")
    daemon.open("patient")
    assert patient.response().text == "0"
    assert daemon.metrics()["oxphp_workers_retired_total"] == 0
