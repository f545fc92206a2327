"""SIGTERM drains the daemon, and it exits with status 0."""

import pytest

pytestmark = pytest.mark.http_versions


def test_requests_under_way_finish_and_nothing_new_is_taken(app, mode):
    daemon = app(
        """
        if (isset($_GET['wait'])) {
            gate('request');
            echo oxphp_async_await(oxphp_async(fn () => 'finished'));
        }
        """,
        settings={"async.workers": 1},
    )
    idle = daemon.begin("/")
    assert idle.response().status == 200
    busy = daemon.begin("/?wait")
    daemon.reached("request")

    daemon.terminate()
    assert idle.at_end()
    with pytest.raises(ConnectionRefusedError):
        daemon.connect()

    daemon.open("request")
    response = busy.response()
    assert (response.text, busy.is_spent) == ("finished", True)
    assert busy.at_end()
    assert daemon.wait() == 0


def test_a_response_that_is_being_written_is_completed(app):
    daemon = app("echo str_repeat('a', 20_000_000);")
    idle = daemon.connect()
    client = daemon.begin("/")
    assert not client.at_end()
    daemon.terminate()
    assert idle.at_end()
    assert len(client.response().body) == 20_000_000
    assert client.at_end()
    assert daemon.wait() == 0


@pytest.mark.parametrize("work", ["oxphp_sleep(1000);", "while (true);"], ids=["sleep", "spin"])
def test_a_request_past_the_drain_deadline_gets_503(app, mode, work):
    daemon = app("mark('started');" + work, env={"DRAIN_TIMEOUT_SECONDS": 1})
    client = daemon.begin("/")
    daemon.reached("started")
    daemon.terminate()
    response = client.response()
    assert (response.status, response.headers["Retry-After"]) == (503, "5")
    assert daemon.wait() == 0


def test_the_worker_script_goes_on_after_its_loop(serve):
    script = "<?php require getenv('GATES_PHP'); mark(json_encode(oxphp_worker(fn () => null)));"
    daemon = serve({"w.php": script}, settings={"php.entry": "w.php", "php.worker_mode": True})
    assert not daemon.has_reached("true")
    daemon.terminate()
    assert daemon.wait() == 0
    assert daemon.has_reached("true")


def test_a_consumer_empties_its_channel_before_the_exit(app):
    daemon = app(
        "$GLOBALS['jobs']->send($_GET['n']);",
        boot=r"""
        $jobs = new OxPHP\Shared\Channel(8);
        oxphp_async(function () use ($jobs) {
            gate('consumer');
            while (($job = $jobs->recv())->isOk()) {
                mark($job->value());
            }
        });
        """,
        settings={"async.workers": 1},
    )
    idle = daemon.connect()
    assert [daemon.get(f"/?n={name}").status for name in "abc"] == [200] * 3
    daemon.terminate()
    assert idle.at_end()
    daemon.open("consumer")
    assert daemon.wait() == 0
    assert all(daemon.has_reached(name) for name in "abc")
