"""`/debug/profile`: what its samples count, its formats, and what may happen meanwhile."""

import html
import os
import re
import select
import subprocess
from collections import Counter

import pytest

from harness.client import Connection
from harness.program import PATIENCE

BUSY = """
function is_open($name) { return file_exists(getenv('GATES') . "/$name.open"); }
function busy($name = 'busy') { mark($name); while (!is_open($name)) for ($n = 0; $n < 100000; $n++); }
"""
TASKS = {"async.workers": 1}


def collapsed(text):
    return {stack: int(count) for stack, count in (line.rsplit(" ", 1) for line in text.splitlines())}


def profile(daemon, seconds=0.05):
    return collapsed(daemon.internal(f"/debug/profile?seconds={seconds}&format=collapsed").text)


def profile_with(daemon, *patterns, seconds=0.05):
    """The first profile in which each pattern is found in a stack."""

    def attempt():
        stacks = profile(daemon, seconds)
        print(stacks)
        return all(any(re.search(each, stack) for stack in stacks) for each in patterns) and stacks

    return daemon.wait_until(attempt, f"samples of {patterns}")


def begin_long_profile(daemon):
    """Of two that are asked for, the one that is not refused is under way."""
    calls = [daemon.connect(address=daemon.internal_address).begin("GET", "/debug/profile?seconds=300&format=collapsed") for _ in range(2)]
    (answered,), _, _ = select.select([each.socket for each in calls], [], [], PATIENCE)
    refused, taken = sorted(calls, key=lambda each: each.socket is not answered)
    assert refused.response().status == 409
    return taken


def fields(data):
    """A protobuf message, as {number: values}."""

    def varint():
        number = shift = 0
        while True:
            byte = next(rest)
            number |= (byte & 127) << shift
            shift += 7
            if byte < 128:
                return number

    found, rest = {}, iter(data)
    for key in rest:
        value = varint()
        found.setdefault(key >> 3, []).append(bytes(next(rest) for _ in range(value)) if key & 7 == 2 else value)
    return found


# What is counted


def test_it_finds_a_busy_function_in_a_request(app, mode, engine):
    daemon = app("(new Shop)->sell();", boot=BUSY + "class Shop { function sell() { busy(); } }")
    daemon.begin()
    profile_with(daemon, r"^request threads;.*\{closure:.*index\.php:\d+\};Shop::sell;busy$")


def test_it_finds_tasks_jobs_and_services(job_host):
    service = "<?php require __DIR__ . '/boot.php'; function serve() { busy(); } serve();"
    host = job_host(
        {**TASKS, "services": [{"script": "public/service.php"}]},
        code=BUSY + "function in_job() { busy(); } function in_task() { busy(); }",
        files={"service.php": service},
    )
    host.push("in_job")
    host.begin(body="oxphp_async_await(oxphp_async(fn () => in_task()))")
    profile_with(host, "^async threads;.*in_task;busy$", "^job threads;.*in_job;busy$", "^service threads;.*serve;busy$")


def test_it_covers_every_thread_of_every_site(app):
    daemon = app(
        "$_GET['call']();",
        boot=BUSY + "function one() { busy('1'); } function two() { busy('2'); } function three() { busy('3'); }",
        mode="classic",
        settings={"php.workers": 2, "sites": [{"name": name, "hosts": [f"{name}.test"]} for name in "ab"]},
    )
    for site, call in ("a", "one"), ("a", "two"), ("b", "three"):
        daemon.begin(f"/?call={call}", {"Host": f"{site}.test"})
    profile_with(daemon, "^a request threads;.*;one;busy$", "^a request threads;.*;two;busy$", "^b request threads;.*;three;busy$")


def test_it_follows_fibers_and_generators(app, mode, engine):
    boot = "function inner() { yield busy(); } function middle() { yield from inner(); } function outer() { yield from middle(); }"
    daemon = app("(new Fiber(function () { foreach (outer() as $_); }))->start();", boot=BUSY + boot)
    daemon.begin()
    profile_with(daemon, r"Fiber::start;\{closure.*\};outer;middle;inner;busy$")


def test_a_suspended_wait_is_not_counted(app, mode):
    daemon = app("mark('asleep'); oxphp_sleep(3600);", settings={"php.drain_timeout": "10ms"})
    daemon.begin()
    daemon.wait_until(lambda: [row["state"] for row in daemon.internal("/debug/top").json()["rows"]] == ["waiting"], "the wait")
    assert not any("index.php" in stack for stack in profile(daemon, 0.1))


def test_a_call_that_blocks_the_thread_gets_all_its_periods(app):
    daemon = app("while (!is_open('busy')) usleep(100000);", boot=BUSY + "mark('busy');", mode="classic")
    daemon.begin()
    daemon.wait_until(lambda: any(stack.endswith(";usleep") and count > 5 for stack, count in profile(daemon, 0.3).items()), "usleep")


def test_a_thread_that_is_stuck_in_c_does_not_hold_the_answer_up(app, tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    daemon = app(f"echo file_get_contents('{pipe}');", mode="classic")
    call = daemon.begin()
    with pipe.open("w") as writer:
        profile_with(daemon, r"^request threads;\(in a call that has not returned\)$", seconds=0.15)
        writer.write("late")
    assert call.response().text == "late"


@pytest.mark.parametrize("depth, start", [(1000, r"index\.php;.*;down;\.\.\."), (100_000, r"^request threads;\.\.\.")])
def test_a_deep_stack_is_shortened(app, depth, start):
    daemon = app(f"down({depth});", boot=BUSY + "function down($n) { $n ? down($n - 1) : busy(); }", mode="classic")
    daemon.begin()
    assert max(stack.count(";") for stack in profile_with(daemon, start + "(;down)+;busy$")) <= 256


def test_past_its_bound_a_profile_keeps_only_innermost_calls(app):
    name = "f" * 50_000
    boot = f"function {name}($n) {{ if ($n) return {name}($n - 1); for ($i = 0; $i < 9000; $i++); }}"
    daemon = app(f"mark('busy'); while (!is_open('busy')) {name}(mt_rand(150, 250));", boot=BUSY + boot)
    daemon.begin()
    daemon.wait_until(lambda: b"(too many stacks)" in daemon.internal("/debug/profile?seconds=0.2").body, "the bound")


# Formats


def test_pprof_has_stacks_with_files_and_lines(serve):
    daemon = serve({"index.php": f"<?php require getenv('GATES_PHP');\nbusy();{BUSY}"})
    daemon.begin()
    daemon.reached("busy")

    def sampled():
        found = fields(daemon.internal("/debug/profile?seconds=0.1").body)
        # A thread that waits long for a processor looks as if it were in a call.
        return b"busy" in found[6] and b"(in a call that has not returned)" not in found[6] and found

    taken = daemon.wait_until(sampled, "samples")
    text = [each.decode() for each in taken[6]]
    assert text[0] == ""
    assert [[text[fields(each)[n][0]] for n in (1, 2)] for each in taken[1]] == [["samples", "count"], ["wall", "nanoseconds"]]
    functions = {each[1][0]: (text[each[2][0]], text[each[4][0]]) for each in map(fields, taken[5])}
    lines = {each[1][0]: fields(each[4][0]) for each in map(fields, taken[4])}
    script = str(daemon.root / "index.php")
    for sample in map(fields, taken[2]):
        stack = [(*functions[lines[each][1][0]], lines[each][2][0]) for each in sample[1]]
        assert stack[-3:] == [("busy", script, 4), (script, script, 2), ("request threads", "", 0)]
        assert sample[2][1] == sample[2][0] * taken[12][0]


def test_the_flame_graph_draws_and_names_stay_text(app, tmp_path):
    name = "</script><img src=x>\x1b\n;$&.php"
    daemon = app("require __DIR__ . '/' . $_GET['file'];", boot=BUSY, files={name: "<?php busy();"})
    daemon.begin("/?file=" + "".join(f"%{byte:02x}" for byte in name.encode()))
    assert not any("\x1b" in stack for stack in profile_with(daemon, r"</script><img src=x>[^;]+:\$&\.php;busy$"))

    def page_with_samples():
        with Connection(daemon.internal_address) as browser:
            page = browser.request("GET", "/debug/profile?seconds=0.1", {"Accept": "text/html,*/*"}).text
        return ";busy " in page and page

    (tmp_path / "graph.html").write_text(daemon.wait_until(page_with_samples, "samples"))
    daemon.open("busy")
    command = [
        *"chromium --headless --disable-gpu --no-first-run --no-proxy-server --dump-dom".split(),
        *"--disable-background-networking --disable-component-update --disable-sync".split(),
        "--host-resolver-rules=MAP * ~NOTFOUND",
        *(["--no-sandbox"] if os.geteuid() == 0 else []),
        f"--user-data-dir={tmp_path / 'browser'}",
        (tmp_path / "graph.html").as_uri(),
    ]
    shown = subprocess.run(command, capture_output=True, text=True, timeout=3 * PATIENCE, check=True).stdout
    bars = [html.unescape(each) for each in re.findall(r'<div class="name" title="[^"]*" style="[^"]*">([^<]*)</div>', shown)]
    assert bars[:2] == ["all", "request threads"] and "busy" in bars
    assert any("</script><img src=x>" in each for each in bars)


# Refusals


def test_bad_requests_are_refused(serve):
    daemon = serve()
    for seconds in "0", "-1", "301", "nan", "inf", "1s", "":
        answer = daemon.internal(f"/debug/profile?seconds={seconds}")
        assert (answer.status, answer.text) == (400, "seconds must be above 0, and 300 at most\n")
    assert daemon.internal("/debug/profile?format=svg").status == 400
    assert daemon.internal("/debug/profile", "POST").status == 405
    assert daemon.get("/debug/profile?seconds=0.01").status == 404
    assert profile(daemon, 0.01) == {}


def test_only_allowed_peers_may_look(serve):
    daemon = serve(env={"INTERNAL_ALLOW_IPS": "10.0.0.0/8"})
    assert [daemon.internal(path).status for path in ("/debug/profile?seconds=0.01", "/debug/top")] == [403, 403]


# Meanwhile


def test_one_is_taken_at_a_time_and_ends_when_its_client_leaves(serve):
    daemon = serve()
    call = begin_long_profile(daemon)
    assert [daemon.internal(path).status for path in ("/debug/top", "/metrics")] == [200, 200]
    call.close()
    daemon.wait_until(lambda: daemon.internal("/debug/profile?seconds=0.01").status == 200, "the next profile")


@pytest.mark.parametrize("event", ["terminate", "reload"])
def test_a_stop_or_a_reload_answers_with_what_there_is(app, event):
    daemon = app("")
    call = begin_long_profile(daemon)
    getattr(daemon, event)()
    assert call.response().status == 200


def test_requests_and_threads_may_end_in_any_way_meanwhile(app, mode, engine, no_leak_check):
    code = """
    $work = function () { for ($end = hrtime(true) + 3e6; hrtime(true) < $end;); oxphp_usleep(100); };
    register_shutdown_function($work);
    Troupe\\Concurrent\\Executors::common()->submit($work);
    (new Fiber($work))->start();
    oxphp_async_await(oxphp_async(fn () => usleep(1000)));
    match ($_GET['end']) { 'exit' => exit, 'throw' => throw new Error, 'fatal' => eval('class A {} class A {}'), 'return' => 0 };
    """
    daemon = app(code, settings={**TASKS, "php.workers": 2})
    call = begin_long_profile(daemon)
    statuses = Counter()
    for end in ["exit", "throw", "fatal", "return"] * 4:
        request = daemon.begin(f"/?end={end}")
        while not select.select([request.socket], [], [], 0)[0]:
            assert daemon.internal("/debug/top").status == 200
        statuses[request.response().status] += 1
    assert statuses == {200: 8, 500: 8}
    daemon.terminate()
    assert collapsed(call.response().text)


def test_a_thread_that_crashes_meanwhile_still_leaves_an_answer(app, faulty, no_leak_check):
    daemon = app("busy(); fault('SIGSEGV');", boot=BUSY, ini=faulty)
    request = daemon.begin()
    daemon.reached("busy")
    call = begin_long_profile(daemon)
    daemon.open("busy")
    assert (request.response().status, call.response().status) == (502, 200)
    daemon.wait_for_log("the server process has been replaced")
    assert daemon.internal("/debug/top").json()["rows"] == []
