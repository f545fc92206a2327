"""Schedules. A test sets the stored time of the last run back, to make a cron run due at once.

tests/unit/config/cron_test.cpp has the dialect, and daylight saving.
"""

import signal
import time
from datetime import datetime, timezone
from zoneinfo import ZoneInfo

import pytest

from harness.jobs import RedisStore

DAY = 86400
NEXT = 'oxphp_schedule_next_run_timestamp_seconds{schedule="tick"}'
RUNS = 'oxphp_schedule_runs_total{schedule="tick"}'
SKIPPED = 'oxphp_schedule_skipped_total{schedule="tick"}'
TICK = "function tick() { note('tick'); }"


class Daily:
    """A cron schedule that was last due some minutes ago."""

    def __init__(self, minutes_ago=1, **keys):
        self.due = (int(time.time()) // 60 - minutes_ago) * 60
        then = datetime.fromtimestamp(self.due, timezone.utc)
        cron = f"{then.minute} {then.hour} * * *"
        self.key = f"tick {cron} "
        self.settings = {"schedules": [{"name": "tick", "call": "tick", "cron": cron, **keys}]}

    def miss(self, store, days=1):
        store.set_last_due(self.key, (self.due - days * DAY) * 1000)

    def wait_for_tomorrow(self, host):
        host.wait_for_metric(NEXT, self.due + DAY)
        host.wait_for_counts("schedules")


def test_a_new_schedule_has_missed_nothing(job_host, job_store):
    daily = Daily()
    host = job_host(daily.settings, code=TICK)
    daily.wait_for_tomorrow(host)
    assert host.notes() == [] and list(job_store.last_dues()) == [daily.key]


@pytest.mark.parametrize("days, minutes_ago, runs, skipped", [(1, 1, 1, 0), (3, 1, 1, 1), (1, 6, 0, 1)])
def test_only_the_last_missed_run_is_made_up_for_and_only_if_recent(job_host, job_store, days, minutes_ago, runs, skipped):
    daily = Daily(minutes_ago)
    host = job_host(daily.settings, code=TICK)
    daily.wait_for_tomorrow(host)
    assert host.stop() == 0
    daily.miss(job_store, days)
    host.start()
    daily.wait_for_tomorrow(host)
    assert (len(host.notes()), host.metrics()[RUNS], host.metrics()[SKIPPED]) == (runs, runs, skipped)


def test_a_reload_neither_skips_a_run_nor_repeats_it(job_host, job_store):
    daily = Daily()
    host = job_host(daily.settings, code="function tick() { held(); }")
    daily.wait_for_tomorrow(host)
    daily.miss(job_store)
    assert "reloaded" in host.reload()
    host.reached("held")
    assert "reloaded" in host.reload()
    host.open("held")
    daily.wait_for_tomorrow(host)
    host.server()
    assert host.notes() == [["held", 1]]
    assert job_store.last_dues() == {daily.key: daily.due * 1000}


def test_a_run_is_skipped_while_the_last_goes_on(job_host, job_store):
    daily = Daily()
    host = job_host(daily.settings, code="function tick() { held(); }")
    daily.wait_for_tomorrow(host)
    for _ in range(2):
        daily.miss(job_store)
        assert "reloaded" in host.reload()
        host.reached("held")
    host.wait_for_log("schedule tick skips a run, since the last has yet to end")
    host.open("held")
    daily.wait_for_tomorrow(host)
    assert host.notes() == [["held", 1]]


def test_a_cron_run_that_fails_is_a_dead_letter(job_host, job_store):
    daily = Daily()
    host = job_host(daily.settings, code="function tick() { throw new Exception('no luck'); }")
    daily.wait_for_tomorrow(host)
    daily.miss(job_store)
    host.reload()
    host.wait_for_counts("schedules", dead=1)
    assert host.job(1, "schedules")["attempts"] == 1


def test_a_run_happens_once_across_hosts(job_host, redis):
    daily, store = Daily(), RedisStore(redis)
    daily.miss(store)
    hosts = [job_host(store.settings | daily.settings, code=TICK, started=False) for _ in range(3)]
    # So that all of them learn of the missed run before any has pushed it.
    redis.process.send_signal(signal.SIGSTOP)
    try:
        for host in hosts:
            host.start()
    finally:
        redis.process.send_signal(signal.SIGCONT)
    for host in hosts:
        daily.wait_for_tomorrow(host)
    assert hosts[0].notes() == ["tick"]
    assert sum(host.metrics()[RUNS] for host in hosts) == 1


def test_a_cron_is_read_in_its_zone(job_host):
    host = job_host({"schedules": [{"call": "tick", "cron": "15 9 29 2 *", "zone": "Asia/Kolkata"}]}, code=TICK)
    due = datetime.fromtimestamp(host.wait_until(lambda: host.metrics().get(NEXT), "the plan"), ZoneInfo("Asia/Kolkata"))
    assert due.strftime("%m-%d %H:%M") == "02-29 09:15"


@pytest.mark.parametrize("kind, gap", [("every", 0.06), ("pause", 0.1)])
def test_intervals_count_from_the_start_or_the_end_and_go_on_after_a_failure(job_host, kind, gap):
    before = time.time()
    code = "function tick() { note(microtime(true)); usleep(40_000); throw new Exception('no luck'); }"
    host = job_host({"schedules": [{"call": "tick", kind: "60ms", "initial_delay": "300ms"}]}, code=code)
    assert host.notes(4)[3] >= before + 0.3 + 3 * (gap - 0.002)
    assert "schedule tick failed: [Exception] no luck" in host.log()
    assert not (host.home / ".troupe").exists()


def test_a_run_by_interval_never_overlaps_itself_even_at_a_reload(job_host):
    schedules = [{"call": "tick", "every": "5ms"}, {"call": "clock", "every": "5ms"}]
    code = "function tick() { note('begun'); gate('held'); } function clock() { note(getmypid()); }"
    host = job_host({"schedules": schedules}, code=code)
    host.reached("held")
    assert "reloaded" in host.reload()
    host.wait_until(lambda: host.notes().count(host.servers()[-1]) > 10, "runs of the other schedule")
    assert host.notes().count("begun") == 1
    host.open("held")
    host.wait_until(lambda: host.notes().count("begun") > 1, "the next run")


def test_a_scan_finds_the_scheduled_methods(job_host, engine):
    source = r"""<?php namespace App;
    use Flytachi\Winter\Kernel\Schedule\Scheduled;
    final class Chores {
        #[Scheduled(fixedRate: 3600), Scheduled(fixedDelay: 3600, initialDelay: 0.01)]
        public function sweep(): void { \note('swept'); }
        #[\Troupe\Jobs\Scheduled(cron: '0 0 29 2 *')]
        public function leap(): void {}
    }"""
    files = {"src/deep/Chores.php": source, "src/script.php": "<?php note('Scheduled, but not to be run');"}
    host = job_host({"schedules": [{"scan": "public/src/", "zone": "Asia/Tokyo"}]}, files=files)
    assert host.notes(2) == ["swept", "swept"]
    assert host.metrics()[r'oxphp_schedule_runs_total{schedule="App\\Chores::sweep#2"}'] == 1
    leap = r'oxphp_schedule_next_run_timestamp_seconds{schedule="App\\Chores::leap"}'
    assert host.wait_until(lambda: host.metrics().get(leap), "the plan") % DAY == 15 * 3600


@pytest.mark.parametrize(
    "method, message",
    [
        ("()] function f()", "give one of fixedDelay, fixedRate and cron"),
        ("(fixedRate: 0)] function f()", "the period must be above 0"),
        ("(cron: '* * *')] function f()", "expected five fields"),
        ("(cron: '@daily', initialDelay: 1)] function f()", "initialDelay does not go with cron"),
        ("(fixedRate: 1)] static function f()", "the method must be public, and not static"),
        ("(fixedRate: 1)] function f($a)", "the method must need no arguments"),
    ],
)
def test_a_bad_attribute_stops_the_start(idle_host, method, message):
    files = {"A.php": f"<?php class A {{ #[Troupe\\Jobs\\Scheduled{method} {{}} }}"}
    ran = idle_host({"schedules": [{"scan": "public/A.php"}]}, files=files).command("serve")
    assert ran.returncode == 1 and f"#[Scheduled] on A::f(): {message}" in ran.stdout + ran.stderr
