"""However a request ends, it ends alone."""

import pytest

# Every answer names the boot of the thread that gave it.
APP = """
    register_shutdown_function(fn () => mark('shutdown-' . $_GET['n']));
    if (isset($_GET['wait'])) {
        gate($_GET['n']);
    }
    if (isset($_GET['fail'])) {
        %s
        mark('survived');
    }
    echo $_GET['n'], ' ', BOOT;
"""
BOOT = "define('BOOT', bin2hex(random_bytes(8)));"
INI = {"memory_limit": "32M", "display_errors": "0", "log_errors": "1"}

THROW = "throw new LogicException('out of cheese');"
FATAL = "eval('class Twice {} class Twice {}');"
EXHAUST = "for ($hoard = [];;) { $hoard[] = str_repeat('x', 100000); }"


@pytest.mark.parametrize(
    "failure, status, logged, replaced",
    [
        pytest.param("http_response_code(202); exit(3);", 202, "", False, id="exit"),
        pytest.param(THROW, 500, "out of cheese", False, id="exception"),
        pytest.param(FATAL, 500, "Cannot redeclare class Twice", True, id="fatal"),
        pytest.param(EXHAUST, 500, "Allowed memory size", True, id="memory"),
    ],
)
def test_a_failure_ends_one_request_in_worker_mode(app, engine, failure, status, logged, replaced):
    daemon = app(APP % failure, boot=BOOT, ini=INI)
    boot = daemon.get("/?n=first").text.split()[1]
    neighbour = daemon.begin("/?n=neighbour&wait")
    daemon.reached("neighbour")

    assert daemon.get("/?n=victim&fail").status == status
    daemon.reached("shutdown-victim")
    daemon.wait_for_log(logged)
    assert not daemon.has_reached("survived")

    # New requests are served while the neighbour still waits, on the old thread.
    later = daemon.get("/?n=later")
    assert later.status == 200
    assert (later.text != f"later {boot}") == replaced
    daemon.open("neighbour")
    assert neighbour.response().text == f"neighbour {boot}"


@pytest.mark.parametrize("failure", [FATAL, EXHAUST], ids=["fatal", "memory"])
def test_a_draining_thread_survives_more_failures(app, engine, failure):
    daemon = app(APP % failure, boot=BOOT, ini=INI)
    clients = {name: daemon.begin(f"/?n={name}&wait&fail") for name in "abc"}
    clients["healthy"] = daemon.begin("/?n=healthy&wait")
    for name in clients:
        daemon.reached(name)
    for name, client in clients.items():
        daemon.open(name)
        assert client.response().status == (200 if name == "healthy" else 500)
    assert daemon.get("/?n=later").status == 200


@pytest.mark.parametrize(
    "failure, status",
    [("exit(3);", 200), (THROW, 500), (FATAL, 500), (EXHAUST, 500)],
    ids=["exit", "exception", "fatal", "memory"],
)
def test_a_failure_ends_one_request_in_classic_mode(app, engine, failure, status):
    daemon = app(APP % failure, boot=BOOT, ini=INI, mode="classic")
    for _ in range(3):
        assert daemon.get("/?n=victim&fail").status == status
        assert daemon.get("/?n=later").text.startswith("later ")
    assert daemon.has_reached("shutdown-victim")
    assert not daemon.has_reached("survived")


def test_a_script_that_does_not_parse_gives_500(serve):
    daemon = serve({"broken.php": "<?php if (", "fine.php": "fine"}, ini=INI)
    assert daemon.get("/broken.php").status == 500
    daemon.wait_for_log("broken.php")
    assert daemon.get("/fine.php").text == "fine"


@pytest.mark.parametrize(
    "place",
    [
        "ob_start($die); echo 'text'; ob_flush();",
        "register_tick_function($die); eval('declare(ticks=1); $ticked = true;');",
        "$cycle = new Doomed($die); $cycle->self = $cycle; unset($cycle); gc_collect_cycles();",
        "(new Fiber(fn () => (new Fiber($die))->start()))->start();",
        "spl_autoload_register($die); new Missing();",
        "set_error_handler($die); echo $undefined;",
    ],
    ids=["output", "tick", "collector", "fibers", "autoloader", "error-handler"],
)
def test_a_fatal_error_in_a_callback_spares_the_neighbour(app, place):
    daemon = app(
        """
        if (isset($_GET['wait'])) {
            gate('neighbour');
            return (new Fiber(fn () => print 'spared'))->start();
        }
        $die = function () { %s };
        %s
        """
        % (FATAL, place),
        boot="""class Doomed {
            public $self;
            function __construct(private $end) {}
            function __destruct() { ($this->end)(); }
        }""",
    )
    neighbour = daemon.begin("/?wait")
    daemon.reached("neighbour")
    assert daemon.get("/").status == 500
    daemon.open("neighbour")
    assert neighbour.response().text == "spared"


def test_a_session_that_cannot_be_saved_is_a_warning(app, mode):
    daemon = app(
        """
        session_set_save_handler(new class extends SessionHandler {
            function write(string $id, string $data): bool { return false; }
        }, false);
        session_start();
        echo $_SESSION['user'] = 'ada';
        """
    )
    assert daemon.get("/").text == "ada"
    daemon.wait_for_log("Failed to write session data")
