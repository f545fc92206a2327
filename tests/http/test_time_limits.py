"""`max_execution_time` counts as under FPM, and `php.request_timeout` by the clock."""

import pytest

HOOKS = pytest.mark.parametrize("hooks", ["off", "all"])


@HOOKS
def test_a_wait_for_a_database_is_not_counted(app, mode, mariadb, hooks):
    daemon = app(
        f"echo (new mysqli('127.0.0.1', 'root', '', port: {mariadb.port}))->query('SELECT SLEEP(1.2) + 7')->fetch_column();",
        ini={"max_execution_time": 1},
        settings={"php.hooks": hooks},
    )
    assert daemon.get().text == "7"


def test_the_budget_still_runs_out_after_such_a_wait(app, mode):
    daemon = app("usleep(1_100_000); mark('slept'); for (;;);", ini={"max_execution_time": 1})
    assert daemon.get().status == 504
    assert daemon.has_reached("slept")
    daemon.wait_for_log("Maximum execution time of 1 second exceeded")


def test_another_request_s_computing_is_not_counted(app):
    daemon = app(
        """
        set_time_limit($_GET ? 2 : 1);
        while ($_GET);
        mark('waiting');
        while (!file_exists('done')) usleep(1000);
        echo 'unharmed';
        """,
        settings={"php.hooks": "sleep"},
    )
    waiting = daemon.begin()
    daemon.reached("waiting")
    assert daemon.get("/?spin").status == 504
    daemon.write("done", "")
    assert waiting.response().text == "unharmed"


@pytest.mark.parametrize(
    "work",
    ["for (;;);", "for (;;) set_time_limit(100);", "sleep(600);", "oxphp_sleep(600);", "(new OxPHP\\Shared\\Channel(1))->recv();"],
)
def test_the_request_timeout_ends_anything_and_no_script_can_lift_it(app, mode, work):
    daemon = app(
        f"register_shutdown_function(fn () => print connection_status()); set_time_limit(0); {work}",
        settings={"php.request_timeout": "100ms", "php.hooks": "all" if mode == "worker" else "off"},
    )
    response = daemon.get()
    assert (response.status, response.text) == (504, "2")
    daemon.wait_for_log("it is out of time" if "recv" in work else "the request has passed php.request_timeout")
