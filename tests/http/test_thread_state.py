"""What one request or task sets on its thread is seen by no other."""

import pytest

CLASSES = """
    class Wrapper {
        public $context;
        function stream_open($path) { str_contains($path, 'slow') && !isset($GLOBALS['once']) && ($GLOBALS['once'] = 1) && gate('open'); return true; }
        function url_stat() { return false; }
    }
    class Filter extends php_user_filter {}
    function tick($name) { $GLOBALS['ticked'][] = $name; }
    function ticks() { $GLOBALS['ticked'] = []; declare(ticks=1) { $nothing = 0; } return implode(',', array_unique($GLOBALS['ticked'])); }
    function has_wrapper($name) { return (int) in_array($name, stream_get_wrappers()); }
"""

# What is set, how it is read, what its setter then reads, and what everyone else does.
CHANGES = {
    "mt_srand": ("mt_srand(1)", "(int) (mt_rand() === 895547922)", "1", "0"),
    "srand": ("srand(1)", "(int) (rand() === 895547922)", "1", "0"),
    "internal encoding": ("mb_internal_encoding('ISO-8859-1')", "mb_strlen('é')", "2", "1"),
    "output encoding": ("mb_http_output('SJIS')", "mb_http_output()", "SJIS", "UTF-8"),
    "detect order": ("mb_detect_order('SJIS')", "implode(',', mb_detect_order())", "SJIS", "ASCII,UTF-8"),
    "substitute": ("mb_substitute_character(33)", 'mb_scrub("\\xFF")', "!", "?"),
    "charset, then encoding": (
        "ini_set('default_charset', 'SJIS'); mb_substitute_character(33)", "mb_internal_encoding()", "SJIS", "UTF-8"),
    "regex encoding": ("mb_regex_encoding('SJIS')", "mb_regex_encoding()", "SJIS", "UTF-8"),
    "regex options": ("mb_regex_set_options('i')", "(int) mb_ereg_match('A', 'a')", "1", "0"),
    "regex search": ("mb_ereg_search_init('abc', 'b'); mb_ereg_search()", "mb_ereg_search_getpos()", "2", "0"),
    "unregistered wrapper": ("stream_wrapper_unregister('data')", "has_wrapper('data')", "0", "1"),
    "registered wrapper": ("stream_wrapper_register('mine', 'Wrapper')", "has_wrapper('mine')", "1", "0"),
    "filter": ("stream_filter_register('mine', 'Filter')", "(int) in_array('mine', stream_get_filters())", "1", "0"),
    "$_ENV": ("$_ENV['A'] = 'mine'", "$_ENV['A'] ?? '-'", "mine", "-"),
    "$_SERVER": ("$_SERVER['A'] = 'mine'", "$_SERVER['A'] ?? '-'", "mine", "-"),
    "$_SESSION": ("$_SESSION['A'] = 'mine'", "$_SESSION['A'] ?? '-'", "mine", "-"),
    "ticks": ("register_tick_function('tick', 'mine')", "ticks()", "mine", ""),
    "entity loader": (
        "libxml_set_external_entity_loader('tick')", "json_encode(libxml_get_external_entity_loader())", '"tick"', "null"),
    "assert callback": ("@assert_options(ASSERT_CALLBACK, 'tick')", "@assert_options(ASSERT_CALLBACK) ?? '-'", "tick", "-"),
    "mysqli reports": ("mysqli_report(MYSQLI_REPORT_OFF)", "(new mysqli_driver())->report_mode", "0", "3"),
    "date errors": ("date_create('no such day')", "(int) (bool) date_get_last_errors()", "1", "0"),
    "posix errors": ("posix_access('/nonexistent')", "posix_get_last_error()", "2", "0"),
    "socket errors": ("@socket_create(AF_INET, SOCK_STREAM, 17)", "socket_last_error()", "93", "0"),
    "openssl errors": ("openssl_pkey_get_public('no key')", "(int) (bool) openssl_error_string()", "1", "0"),
    "intl errors": ("grapheme_strlen(\"\\xFF\")", "intl_get_error_code()", "10", "0"),
    "mysqli driver": ("($driver = new mysqli_driver()) && $driver->report_mode = 1", "(new mysqli_driver())->report_mode", "1", "3"),
    "libxml errors": ("@simplexml_load_string('<secret>')", "(int) (bool) libxml_get_last_error()", "1", "0"),
    "last directory": ("opendir('/')", "(function () { try { return (int) is_string(readdir()); } catch (TypeError) { return 0; } })()", "1", "0"),
    "directive, then function": (
        "ini_set('mbstring.substitute_character', 'long'); mb_substitute_character('none')", "mb_substitute_character()", "none", "63"),
    "session name": ("ini_set('session.name', 'MINE' . strlen(__FILE__) * 0)", "session_name()", "MINE0", "PHPSESSID"),
    "session function": ("session_save_path('/mine')", "(int) (session_save_path() === '/mine')", "1", "0"),
    "session handler": (
        "session_set_save_handler(new SessionHandler(), false)", "session_module_name()", "user", "files"),
    "memory_limit": ("ini_set('memory_limit', '300M')", "ini_get('memory_limit')", "300M", "128M"),
}

RUNNERS = {
    "request": "%s()",
    "task": "oxphp_async_await(oxphp_async(%s))",
    "executor": "Troupe\\Concurrent\\Executors::common()->submit(%s)->get()",
}


@pytest.mark.parametrize("runner", RUNNERS.values(), ids=RUNNERS)
@pytest.mark.parametrize("change, read, own, usual", CHANGES.values(), ids=CHANGES)
def test_a_setting_stays_with_whoever_made_it(app, runner, change, read, own, usual):
    body = f"(function () use ($sets) {{ if ($sets) {{ {change}; gate($sets); }} return {read}; }})"
    daemon = app(f"$sets = $_GET['n'] ?? null; echo {runner % body};", boot=CLASSES, settings={"async.workers": 1})
    setter = daemon.begin("/?n=held")
    daemon.reached("held")
    beside = daemon.get().text
    daemon.open("held")
    answers = [setter.response().text, beside, daemon.get().text, daemon.get("/?n=held").text]
    assert answers == [own, usual, usual, own]


SHARED = ["mt_srand", "internal encoding", "registered wrapper", "filter", "$_ENV", "entity loader", "mysqli reports"]


@pytest.mark.parametrize("change, read, own, usual", [CHANGES[name] for name in SHARED], ids=SHARED)
def test_an_executor_task_has_its_request_s_settings_even_after_the_response(app, mode, change, read, own, usual):
    daemon = app(
        f"""
        if ($_GET) {change};
        Troupe\\Concurrent\\Executors::newDeferredExecutor()->execute(fn () => error_log('seen: [' . ({read}) . ']'));
        """,
        boot=CLASSES,
    )
    for path, expected in [("/?set", own), ("/", usual)]:
        daemon.get(path)
        daemon.wait_until(lambda: f"seen: [{expected}]" in daemon.log(), f"{path} to see {expected}")


FROM_BOOT = """
    mb_internal_encoding('ISO-8859-1');
    mb_detect_order('SJIS');
    mb_regex_encoding('EUC-JP');
    stream_wrapper_register('boot', 'Wrapper');
    stream_filter_register('boot', 'Filter');
    register_tick_function('tick', 'bo' . strtolower('OT'));
    mysqli_report(MYSQLI_REPORT_OFF);
    session_name('BOOT');
    $_ENV['A'] = 'boot';
"""
READ_THEN_CHANGE = """function () {
    mb_substitute_character(33);
    stream_filter_register('mine', 'Filter');
    register_tick_function('tick', 'mine');
    $seen = [mb_internal_encoding(), mb_detect_order(), mb_regex_encoding(), (bool) fopen('boot://', 'r'),
        (bool) stream_filter_append(fopen('php://memory', 'r'), 'boot'), ticks(),
        (new mysqli_driver())->report_mode, session_name(), $_ENV['A']];
    mb_internal_encoding('UTF-8');
    mb_detect_order('ASCII');
    mb_regex_encoding('UTF-8');
    stream_wrapper_unregister('boot');
    unregister_tick_function('tick');
    mysqli_report(MYSQLI_REPORT_ALL);
    session_name('MINE');
    $_ENV['A'] = 'mine';
    return $seen;
}"""


@pytest.mark.parametrize("runner", RUNNERS.values(), ids=RUNNERS)
def test_each_starts_from_what_boot_set(app, engine, runner):
    daemon = app(
        f"echo json_encode({runner % f'({READ_THEN_CHANGE})'});",
        boot="require 'boot.php';",
        files={"boot.php": f"<?php {CLASSES} {FROM_BOOT}"},
        settings={"async.workers": 1, "async.bootstrap": "public/boot.php"},
    )
    expected = ["ISO-8859-1", ["SJIS"], "EUC-JP", True, True, "boot,mine", 0, "BOOT", "boot"]
    assert [daemon.get().json() for _ in range(3)] == [expected] * 3


def test_rewrite_variables_start_from_those_of_boot(app):
    daemon = app(
        """
        isset($_GET['own']) && output_add_rewrite_var('own', '2');
        isset($_GET['task']) && Troupe\\Concurrent\\Executors::common()->submit('output_add_rewrite_var', 'task', '3')->get();
        echo '<a href="/">';
        """,
        boot="output_add_rewrite_var('boot', '1');",
        ini={"url_rewriter.tags": "a=href"},
    )
    answers = [daemon.get(path).text for path in ("/?own", "/?task", "/")]
    assert answers == ['<a href="/?boot=1&own=2">', '<a href="/?boot=1">', '<a href="/?boot=1">']


def test_a_wrapper_that_suspends_in_its_open_keeps_nobody_out(app):
    daemon = app("echo (int) (bool) fopen('boot://slow', 'r');", boot=CLASSES + FROM_BOOT)
    first = daemon.begin()
    daemon.reached("open")
    assert daemon.get().text == "1"
    daemon.open("open")
    assert first.response().text == "1"


def test_a_file_s_size_is_not_remembered_from_another_request(app):
    daemon = app("isset($_GET['wait']) && gate('late'); echo filesize('file');", files={"file": "a"})
    late = daemon.begin("/?wait")
    daemon.reached("late")
    assert daemon.get().text == "1"
    daemon.write("file", "abc")
    daemon.open("late")
    assert late.response().text == "3"


def test_a_fatal_error_in_a_destructor_does_not_strike_another_request(app, no_leak_check):
    # The callbacks are freed one after the other, with no return to PHP code between them.
    daemon = app(
        """
        if (!$_GET) {
            gate('neighbour');
            oxphp_usleep(1);
            exit('unharmed');
        }
        $future = new Troupe\\Concurrent\\CompletableFuture();
        foreach ([new Waits(), new Dies(), new Waits()] as $captured) {
            $future->whenComplete(function () use ($captured) {});
        }
        unset($captured);
        $future->complete(1);
        """,
        boot="""
            class Dies { function __destruct() { $GLOBALS['died'] = true; eval('class Twice {} class Twice {}'); } }
            class Waits { function __destruct() { isset($GLOBALS['died']) && gate('after the fatal error'); } }
        """,
    )
    neighbour = daemon.begin()
    daemon.reached("neighbour")
    victim = daemon.begin("/?die")
    daemon.reached("after the fatal error")
    daemon.open("neighbour")
    assert neighbour.response().text == "unharmed"
    daemon.open("after the fatal error")
    assert victim.response().status == 500


SOAP = """
    class Slow extends SoapClient {
        function __doRequest($request, $location, $action, $version, $oneWay = false): ?string {
            gate($location);
            return '<E:Envelope xmlns:E="http://schemas.xmlsoap.org/soap/envelope/"><E:Body><r><o>'
                . $location . '</o></r></E:Body></E:Envelope>';
        }
    }
"""


def test_soap_calls_overlap(app):
    daemon = app(
        """
        isset($_GET['fatal']) && eval('class Twice {} class Twice {}');
        echo $_GET ? (new Slow(null, ['location' => $_GET['n'], 'uri' => 'u']))->ask() : (int) use_soap_error_handler(false);
        """,
        boot=SOAP,
        ini={"extension": ["soap"]},
    )
    clients = {}
    for name in "abc":
        clients[name] = daemon.begin(f"/?n={name}")
        daemon.reached(name)
    for name, client in clients.items():
        if name == "c":
            assert daemon.get("/").text == "0"
            assert daemon.get("/?fatal").status == 500
        daemon.open(name)
        assert client.response().text == name


def test_a_soap_fault_that_is_caught_is_no_failure(app, mode):
    daemon = app("try { new SoapClient('/nonexistent.wsdl'); } catch (SoapFault) { echo 'caught'; }", ini={"extension": ["soap"]})
    response = daemon.get()
    assert (response.status, response.text) == (200, "caught")
