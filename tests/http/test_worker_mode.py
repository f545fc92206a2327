"""Many requests on one thread, each with its own state."""

import gzip

import pytest

FORM = {"Content-Type": "application/x-www-form-urlencoded"}


def test_200_requests_overlap_on_one_worker_each_with_its_own_data(app, engine):
    # None can finish before all have started.
    daemon = app(
        """
        $GLOBALS['arrived']++;
        $before = $_GET['n'];
        while ($GLOBALS['arrived'] < 200) {
            oxphp_sleep(0.02);
        }
        oxphp_usleep(1000);
        header("X-N: $_COOKIE[n]");
        echo "$before $_GET[n] $_POST[n] $_SERVER[HTTP_X_N] ", file_get_contents('php://input');
        """,
        boot="$arrived = 0;",
    )
    clients = [
        daemon.begin(f"/?n={n}", {"Cookie": f"n={n}", "X-N": n, **FORM}, f"n={n}")
        for n in range(200)
    ]
    for n, client in enumerate(clients):
        response = client.response()
        assert (response.text, response.headers["X-N"]) == (f"{n} {n} {n} {n} n={n}", str(n))


def overlap(daemon, clients):
    """Lets requests that wait at the gates named in `clients` finish, first come first."""
    answers = []
    for name, client in clients.items():
        daemon.open(name)
        answers.append(client.response())
    return answers


def park(daemon, names, body=None):
    clients = {}
    for name in names:
        clients[name] = daemon.begin(f"/?n={name}", body=body and body.format(name))
        daemon.reached(name)
    return clients


def test_superglobals_and_the_body_are_private_across_suspension(app, engine):
    daemon = app(
        """
        $input = fopen('php://input', 'r');
        $start = fread($input, 3);
        $_POST['mine'] = $_SERVER['MINE'] = $_COOKIE['mine'] = $_FILES['mine'] = $_GET['n'];
        gate($_GET['n']);
        echo $_GET['n'], $_REQUEST['n'], $_POST['mine'], $_SERVER['MINE'], $_COOKIE['mine'],
            $_FILES['mine'], ' ', $start, stream_get_contents($input);
        """
    )
    answers = overlap(daemon, park(daemon, "ab", body="{0}-first-{0}"))
    assert [answer.text for answer in answers] == ["aaaaaa a-first-a", "bbbbbb b-first-b"]


def test_status_headers_and_buffers_are_private_across_suspension(app, engine):
    daemon = app(
        """
        $n = $_GET['n'];
        http_response_code((int) $n);
        header("X-$n: before");
        ob_start(fn ($text) => "$n($text)");
        echo 'before ';
        gate($n);
        header("X-$n: after", false);
        echo 'after ', http_response_code();
        """
    )
    first, second = overlap(daemon, park(daemon, ["201", "404"]))
    assert (first.status, first.text) == (201, "201(before after 201)")
    assert (second.status, second.text) == (404, "404(before after 404)")
    assert first.headers.get_all("X-201") == second.headers.get_all("X-404") == ["before", "after"]
    assert "X-404" not in first.headers and "X-201" not in second.headers


def test_ini_changes_are_private_and_undone_to_the_values_of_boot(app, engine):
    daemon = app(
        """
        if (isset($_GET['n'])) {
            ini_set('precision', $_GET['n']);
            gate($_GET['n']);
        }
        echo ini_get('precision'), ' ', M_PI * (count($_SERVER) > 0);
        """,
        boot="ini_set('precision', '6');",
    )
    clients = park(daemon, "23")
    assert daemon.get("/").text == "6 3.14159"
    assert [answer.text for answer in overlap(daemon, clients)] == ["2 3.1", "3 3.14"]
    assert daemon.get("/").text == "6 3.14159"


def test_shutdown_functions_run_with_their_own_request(app):
    daemon = app(
        "$n = $_GET['n']; register_shutdown_function(fn () => print $n . $_GET['n']); gate($n);"
    )
    assert [answer.text for answer in overlap(daemon, park(daemon, "ab"))] == ["aa", "bb"]


def test_a_full_worker_takes_no_more(app):
    daemon = app("gate($_GET['n']); echo $_GET['n'];", settings={"php.max_fibers": 2})
    clients = park(daemon, "ab")
    clients["c"] = daemon.begin("/?n=c")
    daemon.wait_for_metric("oxphp_queue_depth", 1)
    assert not daemon.has_reached("c")
    assert [answer.text for answer in overlap(daemon, clients)] == ["a", "b", "c"]


def test_a_request_runs_to_its_end_after_its_client_has_left(app):
    daemon = app("gate('work'); echo 'unread'; mark('finished');")
    client = daemon.begin("/")
    daemon.reached("work")
    client.close()
    daemon.wait_for_metric("oxphp_active_connections", 0)
    daemon.open("work")
    daemon.reached("finished")


def test_error_reporting_is_private_and_undone_to_the_level_of_boot(app):
    daemon = app(
        """
        if (isset($_GET['n'])) {
            error_reporting((int) $_GET['n']);
            gate($_GET['n']);
        }
        echo error_reporting();
        """,
        boot="error_reporting(7);",
    )
    clients = park(daemon, "01")
    assert daemon.get("/").text == "7"
    assert [answer.text for answer in overlap(daemon, clients)] == ["0", "1"]
    assert daemon.get("/").text == "7"


@pytest.mark.parametrize(
    "boot, change, read, fresh, changed",
    [
        (
            "stream_context_set_default(['http' => ['timeout' => 3]]);",
            "stream_context_set_default(['http' => ['header' => 'X-Key: a']]);",
            "stream_context_get_options(stream_context_get_default())['http']",
            {"timeout": 3},
            {"timeout": 3, "header": "X-Key: a"},
        ),
        (
            "",
            "libxml_use_internal_errors(true); simplexml_load_string('<a></b>');",
            "[libxml_use_internal_errors(), count(libxml_get_errors())]",
            [False, 0],
            [True, 1],
        ),
        (
            "libxml_use_internal_errors(true);",
            "simplexml_load_string('<a></b>');",
            "[libxml_use_internal_errors(), count(libxml_get_errors())]",
            [True, 0],
            [True, 1],
        ),
        ("", "json_decode('{');", "json_last_error()", 0, 4),
        ("", "preg_match('/a/u', chr(255));", "preg_last_error()", 0, 4),
    ],
    ids=["stream-context", "libxml", "libxml-from-boot", "json", "pcre"],
)
def test_what_libraries_remember_is_private(app, boot, change, read, fresh, changed):
    daemon = app(
        "if (isset($_GET['n'])) { %s gate($_GET['n']); } echo json_encode(%s);" % (change, read),
        boot=boot,
    )
    clients = park(daemon, "ab")
    assert daemon.get("/").json() == fresh
    assert [answer.json() for answer in overlap(daemon, clients)] == [changed, changed]
    assert daemon.get("/").json() == fresh


@pytest.mark.parametrize(
    "code, ini",
    [("ob_start('ob_gzhandler');", {}), ("", {"zlib.output_compression": "1"})],
    ids=["handler", "directive"],
)
def test_only_a_client_that_accepts_gzip_gets_it(app, code, ini):
    daemon = app(code + "gate($_GET['n']); echo 'text';", ini=ini)
    clients = {}
    for coding in ("gzip", "identity"):
        clients[coding] = daemon.begin(f"/?n={coding}", {"Accept-Encoding": coding})
        daemon.reached(coding)
    packed, plain = overlap(daemon, clients)
    assert gzip.decompress(packed.body) == plain.body == b"text"
    assert daemon.get("/?n=identity").body == b"text"


def test_many_sessions_are_open_at_once_and_one_file_takes_turns(app, engine):
    daemon = app(
        """
        mark("asked-$_GET[n]");
        session_start();
        $seen = $_SESSION['names'] ?? '';
        gate($_GET['n']);
        echo $_SESSION['names'] = $seen . $_GET['n'], ' ', session_id();
        """
    )
    clients = {}
    for name, session in [("a", "ann"), ("b", "bob"), ("c", "ann")]:
        clients[name] = daemon.begin(f"/?n={name}", {"Cookie": f"PHPSESSID={session}"})
        daemon.reached(f"asked-{name}")
    daemon.reached("b")
    assert not daemon.has_reached("c")
    assert [answer.text for answer in overlap(daemon, clients)] == ["a ann", "b bob", "ac ann"]


def test_a_save_handler_from_boot_serves_every_request(app):
    daemon = app(
        "session_start(); echo $_SESSION['n'] = ($_SESSION['n'] ?? 0) + 1;",
        boot="""
        session_set_save_handler(new class implements SessionHandlerInterface {
            private $stored = [];
            function open($path, $name): bool { return true; }
            function close(): bool { return true; }
            function read($id): string { oxphp_usleep(1); return $this->stored[$id] ?? ''; }
            function write($id, $data): bool { $this->stored[$id] = $data; return true; }
            function destroy($id): bool { return true; }
            function gc($age): int { return 0; }
        });
        """,
    )
    visits = [daemon.get("/", {"Cookie": f"PHPSESSID={who}"}).text for who in "aabab"]
    assert visits == ["1", "2", "1", "3", "2"]


def test_links_and_the_sid_constant_carry_only_their_own_session(app):
    daemon = app(
        """
        if ($_GET['n'] !== 'none') {
            session_id($_GET['n']);
            session_start();
        }
        gate($_GET['n']);
        echo '<a href="/x">', @SID;
        """,
        ini={"session.use_only_cookies": "0", "session.use_trans_sid": "1"},
    )
    assert [answer.text for answer in overlap(daemon, park(daemon, ["a", "b", "none"]))] == [
        '<a href="/x?PHPSESSID=a">PHPSESSID=a',
        '<a href="/x?PHPSESSID=b">PHPSESSID=b',
        '<a href="/x">',
    ]


def test_what_functions_keep_in_globals_is_private(app, engine):
    daemon = app(
        """
        $n = $_GET['n'];
        date_default_timezone_set($n === 'a' ? 'Asia/Tokyo' : 'Europe/Oslo');
        chdir($n);
        set_error_handler(fn () => print "handler-$n ");
        strtok("x $n", ' ');
        $list = [2, 1, 3];
        usort($list, function ($x, $y) use ($n) { gate($n); return $n === 'a' ? $x - $y : $y - $x; });
        echo $nothing, date_default_timezone_get(), ' ', require './name.php', ' ', strtok(' '), ' ',
            implode($list), ' ', filter_input(INPUT_GET, 'n'), filter_input(INPUT_SERVER, 'QUERY_STRING');
        """,
        files={f"{name}/name.php": f"<?php return 'in-{name}';" for name in "ab"},
    )
    assert [answer.text for answer in overlap(daemon, park(daemon, "ab"))] == [
        "handler-a Asia/Tokyo in-a a 123 an=a",
        "handler-b Europe/Oslo in-b b 321 bn=b",
    ]


def test_a_request_waits_for_the_class_that_another_is_loading(app, engine):
    daemon = app(
        "mark(\"asked-$_GET[n]\"); echo Slow::NAME;",
        boot="spl_autoload_register(function () { gate('loader'); require __DIR__ . '/slow.php'; });",
        files={"slow.php": "<?php class Slow { const NAME = 'loaded'; }"},
    )
    clients = [daemon.begin(f"/?n={name}") for name in "ab"]
    for name in "ab":
        daemon.reached(f"asked-{name}")
    daemon.open("loader")
    assert [client.response().text for client in clients] == ["loaded"] * 2


def test_the_applications_own_fibers_work_inside_a_request(app, engine):
    daemon = app(
        """
        $mine = Fiber::getCurrent();
        $inner = new Fiber(function () { gate($_GET['n']); echo Fiber::suspend($_GET['n']); });
        $inner->resume($inner->start() . '!');
        try { Fiber::suspend(); } catch (FiberError) { echo ' refused '; }
        echo json_encode($mine === Fiber::getCurrent() && $mine->isRunning());
        """
    )
    answers = overlap(daemon, park(daemon, "ab"))
    assert [answer.text for answer in answers] == ["a! refused true", "b! refused true"]


def test_a_kept_body_and_an_oversized_form_harm_nobody(app):
    daemon = app(
        """
        echo json_encode([get_debug_type($GLOBALS['kept'] ?? null), count($_POST)]);
        $GLOBALS['kept'] = fopen('php://input', 'r');
        """,
        boot="set_error_handler(fn () => throw new Exception());",
        ini={"max_input_vars": "2"},
    )
    assert daemon.post("/", "a=1", FORM).json() == ["null", 1]
    assert daemon.post("/", "a=1&b=2&c=3&d=4&e=5", FORM).json() == ["resource (closed)", 3]
