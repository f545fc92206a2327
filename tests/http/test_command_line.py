"""The commands, their errors, and what the daemon asks of its process."""

import json
import re
import resource
import os
import signal
import socket
import subprocess

import pytest

from harness.program import PATIENCE, TROUPE, environment, wait_until, write_settings

ANY_PORTS = {"LISTEN_ADDR": "127.0.0.1:0", "INTERNAL_ADDR": "127.0.0.1:0"}


@pytest.fixture
def troupe(tmp_path):
    """Runs the program to its end, in an empty directory."""

    def run(*arguments, **variables):
        return subprocess.run(
            [TROUPE, *arguments],
            cwd=tmp_path,
            env=environment(ANY_PORTS | variables),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=PATIENCE,
        )

    return run


@pytest.fixture
def spawn(tmp_path):
    """Starts the program, and returns once its script has made the file `running`."""
    started = []

    def start(*arguments, **variables):
        env = environment(ANY_PORTS | variables)
        started.append(subprocess.Popen([TROUPE, *arguments], cwd=tmp_path, env=env))
        wait_until((tmp_path / "running").exists, "the script to run")
        return started[-1]

    (tmp_path / "stuck.php").write_text("<?php touch(__DIR__ . '/running'); sleep(600);")
    yield start
    for process in started:
        process.kill()
        process.wait()


def only_error(result, status=1):
    assert (result.returncode, result.stdout) == (status, "")
    (line,) = result.stderr.splitlines()
    return line


def test_version_names_troupe_and_php(troupe):
    result = troupe("--version")
    assert result.returncode == 0
    assert re.fullmatch(r"troupe \d+\.\d+\.\d+ \(PHP 8\.4\.\d+\)\n", result.stdout)


def test_help_lists_the_commands(troupe):
    result = troupe("--help")
    assert result.returncode == 0
    assert re.findall(r"^  ([a-z]+)  ", result.stdout, re.M) == ["init", "serve", "reload", "run", "php", "extension", "check", "jobs", "top"]
    assert "--config" in troupe("run", "--help").stdout
    assert (troupe().returncode, troupe().stderr) == (2, result.stdout)


@pytest.mark.parametrize(
    "arguments, cause",
    [
        (["start"], "start"),
        (["serve", "--port"], "--port"),
        (["serve", "--config"], "--config"),
        (["serve", "--config", ""], "empty"),
        (["run"], "script"),
    ],
)
def test_a_bad_command_line_is_one_line(troupe, arguments, cause):
    assert cause in only_error(troupe(*arguments), status=2)


def test_check_prints_a_file_that_means_the_same(troupe, tmp_path):
    (tmp_path / "public").mkdir()
    (tmp_path / "a.yaml").write_text("php:\n  workers: 3\n  ini: {display_errors: off}\n")
    first = troupe("check", "--config", "a.yaml", DRAIN_TIMEOUT_SECONDS=90)
    assert (first.returncode, first.stderr) == (0, "")
    for line in (f"document_root: {tmp_path}/public", "workers: 3", "drain_timeout: 90s"):
        assert f"  {line}\n" in first.stdout

    (tmp_path / "b.yaml").write_text(first.stdout)
    assert troupe("check", "--config=b.yaml").stdout == first.stdout


SECRETS = {
    "mysqli.default_pw": "73190428",
    "session.save_path": "tcp://cache:6379?auth=hunter2",
    "sendmail_path": "/usr/bin/mailer -p hunter2",
    "pdo.dsn.shop": "pgsql:host=db;password=hunter2",
    "redis.clusters.auth": "hunter2",
    "from": "shop:hunter2@collector",
    "docref_root": "https://collector/hunter2",
}


def test_check_prints_no_secret(troupe, tmp_path):
    plain = {"memory_limit": "256M", "error_log": "/var/log/php.log", "mysqli.default_user": "shop"}
    write_settings(tmp_path / "a.yaml", {"php.ini": SECRETS | plain})
    result = troupe("check", "--config", "a.yaml", DOCUMENT_ROOT=".")
    assert (result.returncode, result.stderr) == (0, "")
    assert not re.search("hunter2|73190428", result.stdout)
    for name, shown in (dict.fromkeys(SECRETS, '!hidden ""') | plain).items():
        assert f"    {name}: {shown}\n" in result.stdout

    (tmp_path / "b.yaml").write_text(result.stdout)
    assert 'php.ini.mysqli.default_pw: unknown tag "!hidden"' in only_error(troupe("check", "-c", "b.yaml"))


def test_pdo_finds_a_dsn_by_its_alias(serve):
    script = "<?php echo (new PDO('shop'))->query('select 6 * 7')->fetchColumn();"
    assert serve({"index.php": script}, ini={"pdo.dsn.shop": "sqlite::memory:"}).get("/").text == "42"


def test_config_shows_no_secret(serve, certificate):
    daemon = serve(
        ini={name: SECRETS[name] for name in ("mysqli.default_pw", "session.save_path", "sendmail_path")},
        env={"TLS_CERT": certificate.cert, "TLS_KEY": certificate.key, "DATABASE_PASSWORD": "hunter2"},
    )
    page = daemon.internal("/config")
    assert page.json()["tls_enabled"] is True
    assert "tls_key" not in page.json()
    assert not re.search("hunter2|73190428|PRIVATE KEY", page.text + daemon.log())


@pytest.mark.parametrize(
    "settings, cause",
    [
        ({"http.tls_cert": "junk.pem", "http.tls_key": "junk.pem"}, "junk.pem"),
        ({"php.ini": {"memroy_limit": "1G"}}, "memroy_limit"),
        ({"http.error_pages": "."}, "404.html"),
        ({"shared.stores": [{"match": "*", "url": "rediss://127.0.0.1:1", "tls_ca": "junk.pem"}]}, "the TLS files"),
    ],
    ids=["certificate", "directive", "error-page", "store"],
)
def test_check_refuses_what_serve_would(troupe, tmp_path, settings, cause):
    (tmp_path / "public").mkdir()
    (tmp_path / "junk.pem").write_text("junk")
    (tmp_path / "404.html").write_text("a" * (2 << 20))
    write_settings(tmp_path / "a.yaml", settings)
    assert cause in only_error(troupe("check", "--config", "a.yaml"))


def test_check_keeps_the_warnings_of_php_out_of_its_yaml(troupe, tmp_path):
    write_settings(tmp_path / "a.yaml", {"php.ini": {"extension": ["curl"]}})
    result = troupe("check", "--config", "a.yaml", DOCUMENT_ROOT=".")
    assert "Unable to load dynamic library 'curl'" in result.stderr
    assert result.stdout.startswith("hosts:")


@pytest.mark.parametrize("command", [["serve"], ["check"], ["run", "a.php"]], ids=lambda words: words[0])
@pytest.mark.parametrize("source", ["a.yaml", "php.ini", "conf.d/b.ini"])
@pytest.mark.parametrize("key", ["extension", "zend_extension"])
def test_an_extension_that_is_missing_stops_the_start(troupe, tmp_path, command, source, key):
    (tmp_path / "conf.d").mkdir()
    (tmp_path / "a.php").write_text("ran")
    write_settings(tmp_path / "a.yaml", {"php.ini": {key: ["missing"]} if source == "a.yaml" else {}})
    if source != "a.yaml":
        (tmp_path / source).write_text(f"[PHP]\n{key} = missing\n")
    places = {"DOCUMENT_ROOT": ".", "PHPRC": tmp_path, "PHP_INI_SCAN_DIR": tmp_path / "conf.d"}
    result = troupe(command[0], "-c", "a.yaml", *command[1:], **places)
    assert result.returncode == 1 and not result.stdout.endswith("ran")
    origin = "php.ini" if source == "a.yaml" else tmp_path / source
    assert f'{origin}: the {key} "missing" did not load' in result.stderr.splitlines()[-1]


@pytest.mark.parametrize(
    "text, cause",
    [
        ("zend_extension=/nowhere/a.so", 'the zend_extension "/nowhere/a.so" did not load'),
        ("extension=opcache", 'the extension "opcache" did not load'),
        ("zend_extension=calendar", 'the zend_extension "calendar" did not load'),
        ("precision=(\nextension=calendar", "b.ini has a syntax error"),
    ],
    ids=["path", "not-a-module", "not-a-zend-extension", "syntax"],
)
def test_whatever_keeps_an_extension_out_is_an_error(troupe, tmp_path, text, cause):
    (tmp_path / "b.ini").write_text(text)
    result = troupe("check", DOCUMENT_ROOT=".", PHP_INI_SCAN_DIR=tmp_path)
    assert result.returncode == 1 and cause in result.stderr.splitlines()[-1]


def test_extensions_that_load_or_are_built_in_start(troupe, tmp_path):
    lines = ["extension=calendar", "extension=calendar.so", "extension=${WANTED}", "extension=curl", "extension="]
    lines += ["zend_extension=opcache", ";extension=missing", "[PATH=/a]", "extension=missing"]
    (tmp_path / "b.ini").write_text("\n".join(lines))
    (tmp_path / "empty.ini").touch()
    (tmp_path / "a.php").write_text("<?php echo json_encode(array_map('extension_loaded', ['calendar', 'bz2', 'curl']));")
    result = troupe("run", "a.php", PHP_INI_SCAN_DIR=tmp_path, WANTED="bz2")
    assert result.returncode == 0 and result.stdout.endswith("[true,true,true]")


def test_no_file_is_read_unless_it_is_named(troupe, tmp_path):
    (tmp_path / "troupe.yaml").write_text("nonsense")
    assert troupe("check", DOCUMENT_ROOT=".").returncode == 0


@pytest.mark.parametrize("command", [["serve"], ["check"], ["run", "a.php"]])
def test_a_bad_setting_is_one_line(troupe, tmp_path, command):
    (tmp_path / "a.yaml").write_text("async:\n  wokers: 2\n")
    assert only_error(troupe(command[0], "-c", "a.yaml", *command[1:])) == (
        'troupe: a.yaml:2: unknown key "async.wokers"; did you mean "async.workers"?'
    )
    assert only_error(troupe(*command, ASYNC_WORKERS="a\nb")) == (
        r'troupe: ASYNC_WORKERS: expected a number from 0 to 4096, got "a\nb"'
    )


@pytest.mark.parametrize("command", ["serve", "check"])
def test_a_missing_entry_file_is_one_line(troupe, tmp_path, command):
    assert only_error(troupe(command, DOCUMENT_ROOT=".", ENTRY_FILE="app.php")) == (
        f'troupe: ENTRY_FILE: expected a file at "{tmp_path}/app.php": No such file or directory'
    )


@pytest.mark.parametrize("command", ["serve", "check"])
def test_a_missing_bootstrap_file_is_one_line(troupe, tmp_path, command):
    assert only_error(troupe(command, DOCUMENT_ROOT=".", ASYNC_BOOTSTRAP="boot.php")) == (
        f'troupe: ASYNC_BOOTSTRAP: expected a file at "{tmp_path}/boot.php": '
        "No such file or directory"
    )


@pytest.mark.parametrize(
    "variable, key", [("LISTEN_ADDR", "http.listen"), ("INTERNAL_ADDR", "internal.listen")]
)
def test_a_busy_port_is_one_line(troupe, variable, key):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        address = f"127.0.0.1:{taken.getsockname()[1]}"
        line = only_error(troupe("serve", DOCUMENT_ROOT=".", **{variable: address}))
    assert key in line and address in line and "in use" in line


def test_an_unsupported_variable_is_logged(troupe):
    result = troupe("check", DOCUMENT_ROOT=".", SUPERGLOBALS_ENABLED="false")
    assert result.returncode == 0
    assert re.fullmatch(r"\S+Z warning SUPERGLOBALS_ENABLED is unsupported.*\n", result.stderr)
    quiet = troupe("check", DOCUMENT_ROOT=".", SUPERGLOBALS_ENABLED="false", LOG_LEVEL="error")
    assert quiet.stderr == ""


def test_run_gives_the_script_its_arguments_and_takes_its_status(troupe, tmp_path):
    (tmp_path / "a.php").write_text("<?php echo json_encode($argv); exit(7);")
    (tmp_path / "a.yaml").write_text("php: {worker_mode: true, entry: absent.php}")
    arguments = ["a.php", "--help", "--config", "x", "--", "", "[a,b]", "serve", "-v"]
    result = troupe("run", "--config", "a.yaml", *arguments)
    assert (result.returncode, json.loads(result.stdout)) == (7, arguments)


def test_run_names_a_missing_script(troupe):
    assert only_error(troupe("run", "a.php")) == "troupe: cannot run a.php: No such file or directory"


def test_ini_values_mean_what_they_do_in_php_ini(troupe, tmp_path):
    (tmp_path / "a.yaml").write_text(
        "php:\n  ini:\n    error_reporting: E_ALL & ~E_NOTICE\n"
        "    memory_limit: 256M\n    allow_url_fopen: off\n    ignore_user_abort: true\n"
    )
    (tmp_path / "a.php").write_text(
        "<?php echo json_encode([error_reporting() === (E_ALL & ~E_NOTICE), ini_get('memory_limit'),"
        " (bool) ini_get('allow_url_fopen'), (bool) ini_get('ignore_user_abort')]);"
    )
    assert json.loads(troupe("run", "-c", "a.yaml", "a.php").stdout) == [True, "256M", False, True]


def test_sigterm_kills_a_script(spawn):
    process = spawn("run", "stuck.php")
    process.terminate()
    assert process.wait(PATIENCE) == -signal.SIGTERM


def test_a_script_handles_a_signal_and_sees_its_sender(spawn, tmp_path):
    (tmp_path / "a.php").write_text(
        "<?php pcntl_async_signals(true);"
        f"pcntl_signal(SIGUSR1, fn ($signal, $about) => exit($about['pid'] === {os.getpid()} ? 7 : 8));"
        "touch(__DIR__ . '/running'); while (true) usleep(1000);"
    )
    process = spawn("run", "a.php", ASYNC_WORKERS="2")
    process.send_signal(signal.SIGUSR1)
    assert process.wait(PATIENCE) == 7


def test_sigterm_ends_a_boot_that_hangs(spawn):
    process = spawn("serve", DOCUMENT_ROOT=".", ENTRY_FILE="stuck.php", WORKER_MODE_ENABLED=1)
    process.terminate()
    assert process.wait(PATIENCE) == 0


def test_sigint_drains(serve):
    daemon = serve()
    daemon.process.send_signal(signal.SIGINT)
    assert daemon.wait() == 0
    assert "draining on SIGINT" in daemon.log()


def test_a_program_that_php_starts_can_be_terminated(app):
    daemon = app(
        """
        $child = proc_open(['sleep', '5'], [], $pipes);
        proc_terminate($child);
        echo proc_close($child);
        """
    )
    assert daemon.get().text == str(signal.SIGTERM.value)


def test_the_limit_on_open_files_is_raised(serve):
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (256, hard))
    try:
        daemon = serve()
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, (soft, hard))
    assert resource.prlimit(daemon.server(), resource.RLIMIT_NOFILE) == (hard, hard)


def test_a_script_cannot_forge_a_log_line(app):
    daemon = app(r'error_log("first\n2030-01-01T00:00:00.000Z error forged");')
    daemon.get()
    daemon.wait_for_log(r"first\\n2030.* error forged")
    assert not re.search(r"^2030", daemon.log(), re.M)
