"""The log as text, as JSON, and in the journal."""

import json
import re
import subprocess

import pytest

from harness.program import PATIENCE, TROUPE, environment

# As systemd does, this names the stream that standard error is.
IN_JOURNAL = ["sh", "-c", 'JOURNAL_STREAM=$(stat -L -c %d:%i /proc/$$/fd/2) exec "$@"', "sh"]
TIME = r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z"
JSON = {"log.format": "json"}

AWKWARD = r"""error_log("a\n<0>b \"c\" {} %s \\ \x1b \xff\xc2 é \u{2028}.");"""
AWKWARD_AS_TEXT = r'a\n<0>b "c" {} %s \ \x1b \xff\xc2 é \xe2\x80\xa8.'


def records(daemon):
    return [json.loads(line.removeprefix("<6>")) for line in daemon.log().splitlines()]


def record(daemon, words):
    daemon.wait_for_log(re.escape(words) + r".*\n")
    (found,) = [each for each in records(daemon) if words in each["message"]]
    assert re.fullmatch(TIME, found.pop("time"))
    return found


def test_a_record_is_one_line_of_text(app):
    daemon = app(AWKWARD)
    daemon.get("/", {"X-Request-ID": "r1"})
    assert re.fullmatch(f"{TIME} info request r1: {re.escape(AWKWARD_AS_TEXT)}", daemon.log().splitlines()[-1])


@pytest.mark.parametrize(
    "code, level, words",
    [
        ("echo $missing;", "warning", "PHP Warning:  Undefined variable $missing"),
        ("throw new Exception('thrown');", "error", "PHP Fatal error:  Uncaught Exception: thrown"),
        ("error_log('noted');", "info", "noted"),
        ("oxphp_async_await(oxphp_async(fn () => $missing));", "warning", "Undefined variable"),
        (
            "oxphp_async(fn () => throw new Exception('lost')); gate('end');",
            "error",
            "nobody awaited it: [Exception] lost",
        ),
        (
            r"Troupe\Concurrent\Executors::newFixedExecutor(1)->submit(fn () => throw new Exception('unread'));",
            "error",
            "nobody read its future: [Exception] unread",
        ),
    ],
    ids=["warning", "exception", "error_log", "in a task", "failed task", "failed future"],
)
def test_php_errors_have_the_request_file_and_line_as_fields(app, mode, code, level, words):
    # The silenced error is the engine's last, and must not lend its line to the next record.
    daemon = app("@$earlier;\n" + code, settings={**JSON, "async.workers": 1})
    client = daemon.begin("/", {"X-Request-ID": "r1"})
    if "gate" in code:
        daemon.wait_for_metric("oxphp_async_tasks_failed_total", 1)
        daemon.open("end")
    client.response()

    script = daemon.root / "index.php"
    line = script.read_text().splitlines().index(code) + 1
    found = record(daemon, words)
    assert found.pop("message").startswith("request r1: ")
    assert found == {"level": level, "request_id": "r1", "file": str(script), "line": line}


def test_a_parse_error_names_the_file_that_has_it(app):
    daemon = app("require __DIR__ . '/bad.php';", files={"bad.php": "<?php\n\n\nif"}, settings=JSON)
    daemon.get()
    found = record(daemon, "syntax error")
    assert (found["file"], found["line"]) == (str(daemon.root / "bad.php"), 4)


def test_fields_stay_with_their_own_record(app):
    daemon = app("echo $missing;", boot="error_log('booting');", settings=JSON)
    daemon.get()
    daemon.reload()
    assert record(daemon, "reloaded") == {"level": "info", "message": "reloaded"}
    assert [set(each) for each in records(daemon) if each["message"] == "booting"] == [
        {"time", "level", "message", "file", "line"}
    ] * 2


def test_any_text_stays_one_json_string(app):
    daemon = app(AWKWARD, settings=JSON)
    daemon.get("/", {"X-Request-ID": "r1"})
    assert record(daemon, "r1")["message"] == 'request r1: a\n<0>b "c" {} %s \\ \x1b \ufffd\ufffd é \u2028.'


def test_the_access_log_as_json(serve):
    daemon = serve({"a.txt": "four"}, settings={**JSON, "http.access_log": "all"})
    daemon.connect().send(
        b'GET /a.txt?b=%22 HTTP/1.1\r\nHost: shop\r\nX-Request-ID: r1\r\nUser-Agent: ","status":1 \xff\r\n\r\n'
    ).response()
    found = record(daemon, "access")
    assert found.pop("duration_us") > 0
    assert found == {
        "level": "info",
        "message": "access",
        "client": "127.0.0.1",
        "method": "GET",
        "uri": "/a.txt?b=%22",
        "status": 200,
        "bytes": 4,
        "request_id": "r1",
        "host": "shop",
        "referer": "",
        "agent": '","status":1 \ufffd',
    }


def test_the_journal_gets_priorities_and_no_time(app):
    daemon = app(AWKWARD + "echo $missing; throw new Exception();", env={"ACCESS_LOG": "all"}, started=False)
    daemon.start(IN_JOURNAL)
    daemon.get("/", {"X-Request-ID": "r1"})
    daemon.wait_for_log("access .*\n")
    noted, warning, fatal, access = daemon.log().splitlines()[-4:]
    assert noted == "<6>request r1: " + AWKWARD_AS_TEXT
    assert re.fullmatch(r"<4>request r1: PHP Warning: .* in \S+/index.php on line 5", warning)
    assert re.fullmatch(r"<3>request r1: PHP Fatal error: .*\\nStack trace:\\n.* on line 5", fatal)
    assert access.startswith("<6>access client=127.0.0.1 ")


def test_a_stream_that_is_not_the_journals_keeps_its_times(serve):
    assert re.match(TIME + " info Troupe", serve(env={"JOURNAL_STREAM": "8:12345"}).log())


@pytest.mark.parametrize("form", ["text", "json"])
def test_a_record_is_never_so_long_that_the_journal_splits_it(app, form):
    daemon = app(
        r"error_log('first' . str_repeat(chr(1), 100_000) . 'last');",
        settings={"log.format": form, "http.access_log": "all"},
        started=False,
    )
    daemon.start(IN_JOURNAL)
    daemon.get("/?" + "a" * 60_000)
    daemon.wait_for_log("access.*\n")
    lines = daemon.log().splitlines()
    assert max(map(len, lines)) < 48 * 1024
    assert re.match(r"<6>.*first.*\[\.\.\.\].*last", lines[-2])
    assert re.match(r"<6>.*a\[\.\.\.\]a.*status\W+200", lines[-1])
    if form == "json":
        assert records(daemon)[-1]["status"] == 200


@pytest.mark.parametrize(
    "form, line",
    [("text", r"<3>troupe: cannot run a\.php: .*\n"), ("json", r'<3>\{.*"message":"cannot run a\.php: .*"\}\n')],
)
def test_a_failure_to_start_is_an_error_in_the_same_format(tmp_path, form, line):
    result = subprocess.run(
        [*IN_JOURNAL, TROUPE, "run", "a.php"],
        cwd=tmp_path,
        env=environment({"LOG_FORMAT": form}),
        capture_output=True,
        text=True,
        timeout=PATIENCE,
    )
    assert result.returncode == 1
    assert re.fullmatch(line, result.stderr)
