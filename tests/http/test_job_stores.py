"""Where jobs are kept: the defaults, the stored formats, and a store that fails."""

import json
import re
import sqlite3
import stat
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import datetime, timezone
from pathlib import Path

import pytest

from harness.jobs import RedisStore, SqliteStore
from harness.redis import running_redis

UP = 'oxphp_jobs_store_up{queue="default"}'
PUSH_ONLY = {"queues.default": {"concurrency": 0}}


@pytest.fixture
def own_redis(tmp_path):
    with running_redis(tmp_path) as server:
        yield server


@pytest.fixture
def lasting_redis(tmp_path):
    with running_redis(tmp_path, "--appendonly", "yes", "--appendfsync", "always") as server:
        yield server


@pytest.mark.parametrize("vendor", ["vendor", "../vendor"])
def test_jobs_need_no_settings_and_find_composers_autoloader(serve, vendor):
    loader = "<?php require getenv('GATES_PHP'); spl_autoload_register(fn () => eval('class Late { function __invoke() { mark(\"ran\"); } }'));"
    daemon = serve({"index.php": "<?php echo Troupe\\Jobs\\Queue::named()->push('Late');", f"{vendor}/autoload.php": loader})
    state = daemon.home / ".troupe"
    assert daemon.metrics()[UP] == 1 and not state.exists()
    assert daemon.get().text == "1"
    daemon.reached("ran")
    assert stat.S_IMODE(state.stat().st_mode) == 0o700
    assert {stat.S_IMODE(each.stat().st_mode) for each in state.iterdir()} == {0o600}


def test_a_state_directory_that_cannot_be_made_is_an_exception(job_host):
    host = job_host({"state_dir": "public/boot.php/state"})
    assert re.match(r"QueueException: the job store .*/state/jobs.sqlite failed: .*Not a directory", host.push("f"))


def test_a_push_is_synced_before_it_returns(idle_host, no_leak_check):
    host = idle_host()
    trace = host.home / "trace"
    script = host.script("foreach (range(0, 3) as $n) { queue()->push('f'); queue()->counts(); file_exists(\"pushed-$n\"); }")
    wrapper = ["strace", "-f", "-y", "-o", trace, "-e", "trace=pwrite64,fsync,fdatasync,%file"]
    assert host.command("run", script, wrapper=wrapper).returncode == 0
    for calls in re.split(r"pushed-\d", trace.read_text())[:4]:
        on_log = re.findall(r"(pwrite64|sync)\(\d+<[^>]*jobs.sqlite-wal>", calls)
        assert on_log[-2:] == ["pwrite64", "sync"]


def test_processes_that_make_the_store_at_once_all_push(idle_host):
    host = idle_host()
    script = host.script("mark((string) getmypid()); while (count(glob(getenv('GATES') . '/*')) < 4); echo queue()->push('f')")
    with ThreadPoolExecutor(4) as pool:
        assert sorted(pool.map(lambda _: host.command("run", script).stdout, range(4))) == list("1234")


def test_a_daemon_hears_pushes_once_the_one_before_it_has_ended(job_host, tmp_path):
    store = SqliteStore(tmp_path / "state")
    first = job_host(store.settings | PUSH_ONLY)
    first.push("f", delay=3600)
    second = job_host(store.settings)
    second.wait_for_log("another daemon has the jobs in")
    assert first.stop() == 0
    assert second.command("run", second.script("queue()->push('note', ['heard'])")).returncode == 0
    assert second.notes(1) == ["heard"]


def test_an_idle_daemon_does_not_poll(job_host, job_store):
    host = job_host({"jobs.lease": "300ms", "queues.mail": {}, "schedules": [{"every": "100ms", "call": "note_tick"}]}, code="function note_tick() { note(0); }")
    host.push("f", delay=3600)
    host.push("time", queue="mail")
    host.wait_for_counts("mail")

    def activity():
        if isinstance(job_store, RedisStore):
            return re.search(r"cmdstat_evalsha:calls=(\d+)", job_store.server.command("INFO", "commandstats"))[1]
        [thread] = [each for each in Path(f"/proc/{host.server()}/task").iterdir() if (each / "comm").read_text() == "jobs\n"]
        return re.search(r"\nvoluntary_ctxt_switches:\s+(\d+)", (thread / "status").read_text())[1]

    def stays_quiet_for_ten_ticks():
        before = activity()
        host.notes(len(host.notes()) + 11)
        return activity() == before

    host.notes(len(host.notes()) + 4)
    host.wait_until(stays_quiet_for_ten_ticks, "a quiet second")


def test_a_full_disk_is_an_exception_until_there_is_room(job_host, tmp_path):
    disk = tmp_path / "disk"
    disk.mkdir()
    host = job_host({"state_dir": str(disk)}, started=False)
    host.start(["unshare", "-Urm", "sh", "-c", 'mount -t tmpfs -o size=2m disk "$0" && exec "$@"', disk])
    host.push("held")
    host.reached("held")
    host.value(f"@file_put_contents('{disk}/ballast', str_repeat('x', 2 << 20))")
    pushed = []
    while isinstance(answer := host.push("note", [len(pushed), "x" * 5000]), int):
        pushed.append([len(pushed), "x" * 5000])
    assert re.match("QueueException: the job store .* failed: .*(disk is full|No space left)", answer)

    host.open("held")
    host.notes(1)
    assert host.value(f"unlink('{disk}/ballast')") is True
    host.push("note", "after")
    host.wait_for_counts()
    assert host.notes() == [["held", 1], *pushed, "after"]


def test_a_lost_redis_is_an_exception_until_it_is_back(job_host, lasting_redis):
    host = job_host(RedisStore(lasting_redis).settings)
    host.push("held")
    host.reached("held")
    host.push("note", "waiting")
    lasting_redis.kill()
    assert host.push("note", "refused").startswith("QueueException: Redis at redis://127.0.0.1:")
    host.wait_for_metric(UP, 0)
    host.open("held")
    host.wait_for_log("queue default waits for its store")
    assert host.value("queue()->take()").startswith("QueueException: Redis at")

    lasting_redis.start()
    host.wait_for_counts()
    host.push("note", "after")
    assert host.notes(3) == [["held", 1], "waiting", "after"]
    host.wait_for_metric(UP, 1)


def test_a_daemon_starts_and_stops_without_its_redis(job_host, own_redis):
    own_redis.kill()
    host = job_host(RedisStore(own_redis).settings)
    host.wait_for_log("queue default waits for its store")
    own_redis.start()
    host.wait_for_counts()
    host.push("held")
    host.reached("held")
    own_redis.kill()
    assert host.stop() == 0


def test_a_verdict_does_not_fit_a_later_job_with_the_same_id(own_redis, job_host):
    host = job_host(RedisStore(own_redis).settings | {"queues.default": {"concurrency": 2}})
    assert host.push("held", "old") == 1
    host.reached("old")
    own_redis.command("FLUSHALL")
    assert host.push("held", "new") == 1
    host.reached("new")
    host.open("old")
    host.wait_for_log("job 1 of queue default had lost its lease")
    assert host.counts() == {"running": 1}


def test_a_full_redis_refuses_pushes_and_still_drains(job_host, own_redis):
    host = job_host(RedisStore(own_redis).settings)
    host.push("held")
    host.reached("held")
    host.push("note", "waiting")
    own_redis.command("CONFIG", "SET", "maxmemory", "1")
    assert "OOM" in host.push("note", "refused")
    host.open("held")
    host.wait_for_counts()
    assert host.notes() == [["held", 1], "waiting"]


def test_a_job_that_redis_has_evicted_frees_its_key(job_host, redis):
    store = RedisStore(redis)
    host = job_host(store.settings)
    redis.command("DEL", f"{store.prefix}jobs:job:{host.push('f', unique='k', delay=3600)}")
    host.push("note", "again", unique="k")
    assert host.notes(1) == ["again"]


def test_two_daemons_share_the_jobs_of_one_redis(job_host, redis):
    settings = RedisStore(redis).settings
    hosts = [job_host(settings), job_host(settings)]
    pusher = job_host(settings | PUSH_ONLY)
    for _ in hosts:
        pusher.push("gate", "both")
    for host in hosts:
        host.reached("both")
    pusher.value("array_map(fn ($n) => queue()->push('note', [$n]), range(1, 300))")
    for host in hosts:
        host.open("both")
    pusher.wait_for_counts()
    assert sorted(pusher.notes()) == list(range(1, 301))


def test_what_format_1_stored_is_read_whole(job_host, job_store):
    """Each sample has a job that is ready, one delayed, one whose daemon was lost, and a dead one.

    So that the date does not matter, the delay ends in the year 3000, and the schedule was last due then.
    """
    if isinstance(job_store, RedisStore):
        for command, key, *words, last in json.loads(Path(__file__).with_name("jobs_format_1.json").read_text()):
            assert job_store.server.command(command, job_store.prefix + key, *words, last=last.encode("latin-1")).isdigit()
    else:
        job_store.file.parent.mkdir()
        with closing(sqlite3.connect(job_store.file)) as database:
            database.executescript(Path(__file__).with_name("jobs_format_1.sql").read_text())
    host = job_host({"queues.mail": {}, "schedules": [{"cron": "@yearly", "call": "time"}]})
    host.wait_for_counts("mail", delayed=1, dead=1)
    assert host.notes() == [[None, True, -2, 1.5, "a\0", {"k": [1]}], ["lost", 2]]
    assert (host.job(1, "mail")["call"], host.job(1, "mail")["error"]) == ("run", "hopeless")
    assert host.push("f", queue="mail", unique="key") == 3
    assert host.push("time", queue="mail") == 5
    new_year = datetime(3001, 1, 1, tzinfo=timezone.utc).timestamp()
    host.wait_for_metric('oxphp_schedule_next_run_timestamp_seconds{schedule="time"}', new_year)


def test_a_later_format_is_refused(job_host, job_store):
    host = job_host()
    host.push("f", delay=3600)
    assert host.stop() == 0
    job_store.set_format(2)
    host.start()
    assert re.match("QueueException: .* in format 2, which is unknown here", host.push("f"))
    assert "in format 2, which is unknown here" in host.command("jobs").stderr
