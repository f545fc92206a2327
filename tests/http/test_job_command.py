"""`troupe jobs`, and what `troupe check` says of jobs and schedules."""

import re

import pytest

from harness.jobs import RedisStore
from harness.redis import running_redis

STAMP = r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ"


@pytest.fixture
def host(job_host, job_store):
    """Jobs 1 and 2 are dead, 3 runs, 4 is ready and 5 delayed."""
    host = job_host({"queues.mail": {}})
    host.push("run", "$job->error ? note($job->attempts) : $job->fail(\"no \\e[1mluck\\nat all\")", queue="mail", unique="key", priority=3)
    host.push("gone", attempts=1)
    host.push("held")
    host.push("note", "ready")
    host.push("note", "delayed", delay=3600)
    host.wait_for_counts("mail", dead=1)
    host.reached("held")
    return host


def output(host, *words):
    ran = host.command("jobs", *words)
    assert (ran.returncode, ran.stderr) == (0, "")
    return ran.stdout


def table(host, *words):
    return [line.split()[:5] for line in re.sub(STAMP, "", output(host, *words)).splitlines()[1:]]


def test_counting_listing_and_showing(host):
    assert table(host) == [["mail", "0", "0", "0", "1"], ["default", "1", "1", "1", "1"], ["schedules", "0", "0", "0", "0"]]
    assert table(host, "list") == [
        ["1", "mail", "dead", "1/5", "run"],
        ["3", "default", "running", "1/5", "held"],
        ["4", "default", "ready", "0/5", "note"],
        ["5", "default", "delayed", "0/5", "note"],
        ["2", "default", "dead", "1/1", "gone"],
    ]
    assert [row[0] for row in table(host, "list", "--limit", 2)] == ["1", "3"]
    assert [row[0] for row in table(host, "list", "--state", "dead", "--queue", "default")] == ["2"]
    shown = output(host, "show", 1, 4)
    assert re.search(rf"priority: 3\nattempts: 1 of 5\npushed: {STAMP}\ndue: {STAMP}\nunique: key\nerror: no .*luck\n  at all\nid: 4\n", shown)
    assert 'arguments: ["ready"]' in shown and "\x1b" not in shown


def test_a_retry_wakes_the_daemon(host):
    twin = host.push("f", queue="mail", unique="key", delay=3600)
    assert output(host, "retry", 1) == "Retried: 1.\n"
    assert host.notes(1) == [1]
    host.wait_for_counts("mail", delayed=1)
    assert host.push("f", queue="mail", unique="key") == twin
    assert output(host, "retry", "--all") == "Retried: 1.\n"
    assert host.counts() == {"ready": 2, "delayed": 1, "running": 1}


def test_purging_needs_no_daemon(host):
    host.open("held")
    host.wait_for_counts(delayed=1, dead=1)
    host.value("array_map(fn () => queue()->push('f', delay: 3600), range(1, 1001))")
    assert host.stop() == 0
    assert output(host, "purge", 5) == "Purged: 1.\n"
    assert output(host, "purge", "--all", "--queue", "mail") == "Purged: 1.\n"
    assert output(host, "purge", "--all", "--state", "delayed") == "Purged: 1001.\n"
    assert [row[0] for row in table(host, "list")] == ["2"]


def test_a_bad_command_changes_nothing(host):
    before = output(host, "list")
    for words, message in {
        "show 9": "there is no job 9 in mail, default, schedules",
        "show x": "x",
        "retry": "give either the ids of jobs, or --all",
        "purge 1 --all": "give either the ids of jobs, or --all",
        "retry 1 4": "job 4 is ready, so nothing was done",
        "purge 1 3": "job 3 is running, so nothing was done",
        "purge --all --state running": "--state",
        "purge 1 --state dead": "--all",
        "list --limit 0": "--limit",
        "--site shop": 'no site called "shop"',
    }.items():
        ran = host.command("jobs", *words.split())
        assert ran.returncode != 0 and message in ran.stderr, words
    assert output(host, "list") == before


def test_a_store_that_is_not_there_is_named(idle_host, tmp_path):
    host = idle_host()
    assert f"no job has been pushed to {host.home}/.troupe/jobs.sqlite" in host.command("jobs").stderr
    assert not (host.home / ".troupe").exists()
    with running_redis(tmp_path) as gone:
        host = idle_host(RedisStore(gone).settings)
    ran = host.command("jobs")
    assert ran.returncode == 1 and f"Redis at redis://127.0.0.1:{gone.port} is unavailable" in ran.stderr


def test_check_prints_settings_that_read_back_the_same(idle_host):
    schedules = [{"cron": "0 3 * * *", "zone": "Europe/Kyiv", "call": "A::b"}, {"pause": "2s", "initial_delay": "1s", "call": "c"}, {"scan": "public"}]
    host = idle_host({"jobs.redis": {"url": "redis://127.0.0.1:1/2"}, "queues.mail": {"concurrency": 0, "timeout": "0"}, "schedules": schedules})
    printed = host.command("check").stdout
    assert all(each in printed for each in ("Europe/Kyiv", "127.0.0.1:1/2", "mail:", "initial_delay: 1s"))
    host.config.write_text(printed)
    assert host.command("check").stdout == printed


def test_check_hides_the_password(idle_host):
    ran = idle_host({"jobs.redis": {"url": "redis://:sesame@127.0.0.1:1"}}).command("check")
    assert ran.returncode == 0 and "sesame" not in ran.stdout


@pytest.mark.parametrize(
    "settings, message",
    [
        ({"queues": ["mail"]}, "expected a map of names to queues"),
        ({"queues.a:b": {}}, "a queue's name has up to 64 letters"),
        ({"queues.mail": {"attempts": 0}}, "queues.mail.attempts: expected"),
        ({"queues.mail": {"concurency": 2}}, 'did you mean "queues.mail.concurrency"'),
        ({"jobs.lease": "10ms"}, "jobs.lease: expected"),
        ({"jobs.redis": "redis://127.0.0.1"}, "expected a map such as {url:"),
        ({"jobs.redis": {}}, "jobs.redis.url: expected redis://"),
        ({"schedules": [{"cron": "@daily"}]}, "give either call or scan"),
        ({"schedules": [{"call": "f"}]}, "give one of cron, every and pause"),
        ({"schedules": [{"call": "f()", "every": "1s"}]}, "call: expected a function"),
        ({"schedules": [{"call": "f", "every": "0"}]}, "every: expected"),
        ({"schedules": [{"call": "f", "every": "1s", "zone": "UTC"}]}, "zone and catch_up go with cron"),
        ({"schedules": [{"call": "f", "cron": "@daily", "initial_delay": "1s"}]}, "initial_delay goes with every or pause"),
        ({"schedules": [{"call": "f", "cron": "61 * * * *"}]}, "expected minutes from 0 to 59"),
        ({"schedules": [{"call": "f", "cron": "0 0 31 4 *"}]}, "names a date that never comes"),
        ({"schedules": [{"call": "f", "cron": "@daily", "zone": "Mars"}]}, 'expected a time zone such as Europe/Kyiv, got "Mars"'),
        ({"schedules": [{"call": "f", "every": "1s"}] * 2}, 'an earlier one is called "f"'),
        ({"schedules": [{"scan": "gone"}]}, "gone"),
        ({"schedules": [{"call": "f", "every": "1s"}], "sites": [{"hosts": ["a.test"]}]}, "put it in the site whose code it runs"),
    ],
)
def test_bad_settings_are_refused(idle_host, settings, message):
    ran = idle_host(settings).command("check")
    assert ran.returncode != 0 and message in ran.stderr


def test_check_finds_a_queued_method_that_cannot_be_one(idle_host):
    host = idle_host()
    for method, message in {
        "(queue: 'mail')] function f(): Troupe\\Concurrent\\Future": "a job returns nothing to its caller",
        "('pool', queue: 'mail')] function f(): void": "For a durable job, give only queue:",
    }.items():
        ran = host.command("check", host.script(f"class A {{ #[Troupe\\Concurrent\\Async{method} {{}} }}"))
        assert ran.returncode == 1 and message in ran.stdout
