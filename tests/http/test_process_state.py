"""No request can change the process under another."""

import os
import signal
import struct
import subprocess

import pytest

# Classic requests overlap on two threads, and worker-mode requests on one.
def overlapping(mode):
    return {"php.workers": 2 if mode == "classic" else 1, "async.workers": 1}


def seen_by_all(daemon):
    """What the request that sets sees after a wait, and one that overlaps it, and a later one."""
    setter = daemon.begin("/?set")
    daemon.reached("set")
    beside = daemon.get("/").text
    daemon.open("set")
    own = setter.response().text
    return own, beside, {each.text for each in daemon.get_all(["/"] * 4)}


@pytest.fixture(scope="session")
def locales(tmp_path_factory):
    made = tmp_path_factory.mktemp("locales")
    subprocess.run(["localedef", "-i", "de_DE", "-f", "ISO-8859-1", made / "de_DE"], check=True)
    return made


TASK = "oxphp_async_await(oxphp_async(fn () => %s))"
EXECUTOR = "Troupe\\Concurrent\\Executors::common()->submit(fn () => %s)->get()"
PIPE = "stream_get_contents(($p = proc_open(%s, [1 => ['pipe', 'w']], $pipes)) ? $pipes[1] : null)"
MODE_OF_NEW_FILE = "(touch($f = getenv('GATES') . '/' . uniqid('', true)) ? decoct(fileperms($f) & 0777) : '')"

CHANGES = {
    "getenv": ("putenv('A=1')", "getenv('A')", "1", ""),
    "all variables": ("putenv('A=1')", "getenv()['A'] ?? ''", "1", ""),
    "unset": ("putenv('GIVEN')", "getenv('GIVEN')", "", "given"),
    "shell_exec": ("putenv('A=1')", "shell_exec('printf %s $A')", "1", ""),
    "unset in a child": ("putenv('GIVEN')", "shell_exec('printf %s $GIVEN')", "", "given"),
    "proc_open": ("putenv('A=1')", "trim(%s)" % (PIPE % "['printenv', 'A']"), "1", ""),
    "task": ("putenv('A=1')", TASK % "getenv('A')", "1", ""),
    "task's task": ("putenv('A=1')", TASK % (TASK % "getenv('A')"), "1", ""),
    "executor": ("putenv('A=1')", EXECUTOR % "getenv('A')", "1", ""),
    "ini files": ("putenv('A=1')", "parse_ini_string(getenv('NONE') . 'a=${A}')['a']", "1", ""),
    "temporary directory": ("putenv('TMPDIR=/mine')", "sys_get_temp_dir() === '/mine'", "1", ""),
    "numbers": ("setlocale(LC_ALL, 'de_DE')", "sprintf('%.1f', 1.5)", "1,5", "1.5"),
    "locale's name": ("setlocale(LC_TIME, 'de_DE')", "setlocale(LC_TIME, 0)", "de_DE", "C"),
    "locale from variables": ("putenv('LC_ALL=de_DE'); setlocale(LC_ALL, '')", "localeconv()['decimal_point']", ",", "."),
    "letters": ("setlocale(LC_CTYPE, 'de_DE')", "preg_match('/^\\w$/', \"\\xE4\")", "1", "0"),
    "umask": ("umask(077)", "decoct(umask())", "77", "22"),
    "new file": ("umask(077)", MODE_OF_NEW_FILE, "600", "644"),
    "task's new file": ("umask(077)", TASK % MODE_OF_NEW_FILE, "600", "644"),
    "child's umask": ("umask(077)", "trim(shell_exec('umask'))", "0077", "0022"),
    "child's directory": ("chdir('/usr')", "(int) (%s === \"/usr\\n\")" % (PIPE % "['pwd']"), "1", "0"),
}


@pytest.fixture
def usual_umask():
    before = os.umask(0o022)
    yield
    os.umask(before)


@pytest.mark.parametrize("change, read, own, usual", CHANGES.values(), ids=CHANGES)
def test_a_change_is_seen_only_by_its_request(app, mode, locales, usual_umask, change, read, own, usual):
    daemon = app(
        f"if ($_GET) {{ {change}; {read}; gate('set'); }} echo {read};",
        settings=overlapping(mode),
        env={"GIVEN": "given", "LOCPATH": locales},
    )
    assert seen_by_all(daemon) == (own, usual, {usual})


def test_requests_start_from_what_boot_set_and_tasks_from_their_bootstrap(app, locales, usual_umask):
    read = "implode(' ', [getenv('A'), getenv('B'), decoct(umask()), sprintf('%.1f', 1.5)])"
    change = "putenv('A=x'); putenv('B=x'); umask(0); setlocale(LC_ALL, 'C');"
    daemon = app(
        f"echo {read}, '|', oxphp_async_await(oxphp_async(function () {{ $r = {read}; {change} return $r; }})); {change}",
        boot="putenv('A=boot'); umask(027); setlocale(LC_NUMERIC, 'de_DE');",
        files={"tasks.php": "<?php putenv('B=' . (getenv('A') ?: 'bootstrap')); setlocale(LC_NUMERIC, 'de_DE');"},
        settings={"async.workers": 1, "async.bootstrap": "public/tasks.php"},
        env={"LOCPATH": locales},
    )
    assert [daemon.get().text for _ in range(3)] == ["boot  27 1,5|boot bootstrap 27 1,5"] * 3


def test_a_request_passes_to_its_task_only_the_variables_that_it_has_changed(app):
    daemon = app(
        "putenv('B=request'); echo oxphp_async_await(oxphp_async(fn () => implode(' ', array_map(getenv(...), ['LANGUAGE', 'A', 'B']))));",
        files={"tasks.php": "<?php putenv('LANGUAGE=de'); putenv('A=bootstrap'); putenv('B=bootstrap');"},
        settings={"async.workers": 1, "async.bootstrap": "public/tasks.php", "php.environment": {"A": "settings", "B": "settings"}},
    )
    assert daemon.get().text == "de bootstrap request"


def test_a_queued_executor_task_has_the_environment_of_its_submitter(app):
    daemon = app(
        """
        putenv("WHO=$_GET[n]");
        $task = $GLOBALS['one']->submit(function (string $n) { gate($n); return getenv('WHO'); }, $_GET['n']);
        mark("submitted-$_GET[n]");
        echo $task->get();
        """,
        boot="$one = Troupe\\Concurrent\\Executors::newFixedExecutor(1);",
    )
    clients = {}
    for name in "ab":
        clients[name] = daemon.begin(f"/?n={name}")
        daemon.reached(f"submitted-{name}")
    for name, client in clients.items():
        daemon.open(name)
        assert client.response().text == name


def test_a_library_and_a_search_for_a_program_see_the_request_s_variables(app, mode):
    daemon = app(
        """
        putenv('http_proxy=no-such-scheme://127.0.0.1');
        $handle = curl_init('http://127.0.0.1:1/');
        curl_exec($handle);
        chmod(__DIR__ . '/bin/mine', 0755);
        putenv('PATH=' . __DIR__ . '/bin');
        echo curl_error($handle), '|', %s;
        """
        % (PIPE % "['mine']"),
        files={"bin/mine": "#!/bin/sh\nprintf found"},
    )
    error, output = daemon.get().text.split("|")
    assert "no-such-scheme" in error and output == "found"


def test_a_request_s_tmpdir_breaks_no_body(app, mode):
    daemon = app(
        """
        if ($_GET) { putenv('TMPDIR=/nonexistent'); sys_get_temp_dir(); gate('set'); exit(str_repeat('x', 3 << 20)); }
        echo filesize($_FILES['file']['tmp_name']);
        """,
        settings=overlapping(mode),
    )
    setter = daemon.begin("/?set")
    daemon.reached("set")
    body = '--b\r\nContent-Disposition: form-data; name="file"; filename="f"\r\n\r\n' + "x" * 1_500_000 + "\r\n--b--\r\n"
    assert daemon.post("/", body, {"Content-Type": "multipart/form-data; boundary=b"}).text == "1500000"
    daemon.open("set")
    assert len(setter.response().body) == 3 << 20


def test_libraries_find_no_pcntl(app, mode):
    found = "[extension_loaded('pcntl'), defined('SIGTERM'), preg_grep('/^pcntl_/', get_defined_functions()['internal'])]"
    daemon = app(f"echo json_encode([{found}, {TASK % found}]);", settings={"async.workers": 1})
    assert daemon.get().json() == [[False, False, []]] * 2


@pytest.mark.parametrize(
    "call",
    [
        "posix_kill(getmypid(), 9)",
        "posix_kill(getmypid() + (1 << 32), 9)",
        "posix_kill((int) basename(readlink('/proc/thread-self')), 9)",
        "posix_kill(0, 9)",
        "posix_kill(-posix_getpgrp(), 9)",
        "posix_setuid(65534)",
        "posix_seteuid(65534)",
        "posix_setgid(65534)",
        "posix_setegid(65534)",
        "posix_initgroups('nobody', 65534)",
        "posix_setsid()",
        "posix_setpgid(0, 0)",
        "posix_setrlimit(POSIX_RLIMIT_NOFILE, 3, 3)",
        "proc_nice(19)",
        "ldap_set_option(null, LDAP_OPT_X_TLS_REQUIRE_CERT, LDAP_OPT_X_TLS_NEVER)",
    ],
)
def test_what_would_change_the_daemon_is_refused(app, call):
    identity = "[posix_getuid(), posix_geteuid(), posix_getegid(), posix_getgroups(), posix_getrlimit()]"
    daemon = app(
        f"$before = {identity}; echo json_encode([{call}, $before === {identity}]);",
        ini={"extension": ["ldap"]},
        started=False,
    )
    # In a group of its own, so that a failure of this test reaches no other process.
    daemon.start(start_new_session=True)
    assert daemon.get().json() == [False, True]
    daemon.wait_for_log(call.split("(")[0] + r"\(\): Refused, since it would affect every request")


def test_a_request_may_signal_its_own_child(app, mode):
    daemon = app(
        """
        $child = proc_open(['sleep', '600'], [], $pipes);
        $id = proc_get_status($child)['pid'];
        echo json_encode([posix_kill(getmypid(), 0), posix_kill($id, 9), proc_close($child),
            posix_kill($id, 0), posix_strerror(posix_get_last_error())]);
        """
    )
    assert daemon.get().json() == [True, True, 9, False, "No such process"]


LIST = "ls /proc/self/fd > $GATES/fds; touch $GATES/listed.reached"
STARTS = {
    "exec": f"exec('{LIST}')",
    "system": f"system('{LIST}')",
    "popen": f"pclose(popen('{LIST}', 'w'))",
    "mail": "mail('to@localhost', 'subject', 'text')",
    "proc_open": f"proc_close(proc_open('{LIST}', [], $pipes))",
}


@pytest.mark.parametrize("start", STARTS.values(), ids=STARTS)
def test_a_child_inherits_no_descriptor(app, mode, start):
    daemon = app(
        f"""
        if ($_GET) {{
            session_start();
            $kept = [fopen(__FILE__, 'r'), stream_socket_server('tcp://127.0.0.1:0'), socket_create(AF_INET, SOCK_DGRAM, 0)];
            return gate('holder');
        }}
        {start};
        """,
        settings=overlapping(mode),
        ini={"sendmail_path": f"cat > /dev/null; {LIST}"},
    )
    daemon.begin("/?hold")
    daemon.reached("holder")
    assert daemon.get().status == 200
    daemon.reached("listed")
    # `ls` has the last for itself.
    assert (daemon.home / "gates/fds").read_text().split() == ["0", "1", "2", "3"]


def test_a_child_gets_the_descriptors_and_the_directory_that_it_is_given(app, mode):
    daemon = app(
        """
        $other = [fopen(__FILE__, 'r'), fopen(__FILE__, 'r')];
        $child = proc_open('(ls /proc/self/fd; basename $PWD) > /proc/self/fd/40', [40 => ['pipe', 'w']], $pipes, 'sub');
        echo stream_get_contents($pipes[40]);
        exec('exit 7', result_code: $status);
        echo $status;
        """,
        files={"sub/file": ""},
    )
    assert daemon.get().text.split() == ["0", "1", "2", "3", "40", "sub", "7"]


def test_a_background_child_does_not_keep_a_session_locked(app, mode):
    daemon = app(
        """
        if (isset($_GET['spawn'])) {
            exit(exec('sleep 600 > /dev/null 2>&1 & echo $!'));
        }
        session_id('same');
        session_start();
        $_GET && gate('holder');
        echo ++$_SESSION['n'];
        """,
        settings=overlapping(mode),
    )
    holder = daemon.begin("/?hold")
    daemon.reached("holder")
    child = int(daemon.get("/?spawn").text)
    try:
        daemon.open("holder")
        assert [holder.response().text, daemon.get().text] == ["1", "2"]
    finally:
        os.kill(child, signal.SIGKILL)


def test_the_system_log_s_identity_is_private(app, mode):
    daemon = app(
        """
        openlog($n = $_GET ? 'first' : 'second', LOG_PERROR, LOG_USER);
        $_GET && gate('set');
        syslog(LOG_DEBUG, "from $n");
        """,
        settings=overlapping(mode),
    )
    seen_by_all(daemon)
    assert "first: from first" in daemon.log() and "second: from second" in daemon.log()


def catalogue(translation):
    """A .mo file that translates `hello`."""
    head = struct.pack("<11I", 0x950412DE, 0, 1, 28, 36, 0, 0, 5, 44, len(translation), 50)
    return head + b"hello\0" + translation.encode() + b"\0"


def test_text_domains_are_private(app, mode, locales):
    daemon = app(
        """
        setlocale(LC_ALL, 'de_DE');
        $before = textdomain(null) . ' ' . dgettext('shop', 'hello');
        bindtextdomain('shop', $_GET ? 'one' : 'two');
        textdomain('shop');
        $_GET && gate('set');
        echo $before, ' ', _('hello');
        """,
        files={f"{name}/de_DE/LC_MESSAGES/shop.mo": catalogue(name) for name in ("one", "two")},
        settings=overlapping(mode),
        ini={"extension": ["gettext"]},
        env={"LOCPATH": locales},
    )
    assert seen_by_all(daemon) == ("messages hello one", "messages hello two", {"messages hello two"})


def test_changing_the_locale_leaks_nothing(app, mode, frees_at_once):
    daemon = app("for ($n = 0; $n < 30000; $n++) { setlocale(LC_ALL, 'C'); setlocale(LC_CTYPE, 'C.UTF-8'); }")
    daemon.get()
    before = daemon.memory()
    daemon.get()
    assert daemon.memory() - before < 2 << 20
