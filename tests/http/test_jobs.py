"""Durable jobs, as PHP and an operator see them, on each store."""

import os
import signal
import time

import pytest

pytestmark = pytest.mark.usefixtures("job_store")

AT_ONCE = {"queues.default": {"attempts": 2, "backoff": "0"}}
CLASSES = r"""
use Troupe\Concurrent\Async;
enum Suit { case Hearts; }
class Mailer {
    public function __invoke() { note('invoked'); }
    public function send($to, $copy = 'nobody') { note([$to, $copy]); }
    public static function tidy() { note('static'); }
    private function hidden() {}
    #[Async(queue: 'mail')]
    public function later(int $id, ...$rest): void { note([static::class, $id, $rest, Troupe\Jobs\Job::current()->queue]); }
    #[Async(queue: 'mail')]
    private static function countDown(int $n): void { note($n); $n && self::countDown($n - 1); }
    public static function begin() { self::countDown(2); }
    #[Async(queue: 'missing')]
    public function nowhere(): void {}
}
class Postman extends Mailer {}
class Needy { public function __construct(public string $name) {} public function __invoke() { note($this->name); } }
"""


def series(name, queue="default"):
    return f'oxphp_jobs_{name}{{queue="{queue}"}}'


def test_a_job_names_a_function_a_method_or_a_class(job_host):
    host = job_host(code=CLASSES)
    assert [host.push("\\note", 1), host.push("Mailer"), host.push("mailer::TIDY"), host.push("Mailer::send", "ann")] == [1, 2, 3, 4]
    host.value("queue()->push('Mailer::send', ['copy' => 'cy', 'to' => 'bo'])")
    assert host.notes(5) == [1, "invoked", "static", ["ann", "nobody"], ["bo", "cy"]]
    host.wait_for_counts()
    host.wait_for_metric(series("done_total"), 5)
    assert host.metrics()[series("pushed_total")] == 5


def test_arguments_arrive_whole(job_host, mode):
    values = "[null, false, PHP_INT_MIN, 1.5, \"a\\0\\xff\", [1, [2]], ['k' => 'v', 7 => Suit::Hearts], str_repeat('x', 3 << 20)]"
    host = job_host(code=CLASSES + f"function same(...$given) {{ note($given === {values}); }}")
    host.value(f"queue()->push('same', {values})")
    assert host.notes(1) == [True]


def test_the_container_makes_a_jobs_object(job_host):
    container = "new class { function has($id) { return $id === 'Needy'; } function get($id) { return new Needy('made'); } }"
    host = job_host(code=CLASSES + f"Troupe\\Concurrent\\Executors::useContainer({container});")
    host.push("Needy")
    assert host.notes(1) == ["made"]


def test_bad_pushes_are_refused(job_host):
    host = job_host({"jobs.max_bytes": "1KiB"})
    for expression, message in {
        "queue('mial')": 'QueueException: There is no queue "mial" (there are default, schedules)',
        "queue()->push('')": "($call) must name a function",
        "queue()->push('a::b::c')": "($call) must name a function",
        "queue()->push('f', delay: -1)": "($delay) must be from 0 seconds to 10 years",
        "queue()->push('f', delay: NAN)": "($delay) must be from 0 seconds",
        "queue()->push('f', priority: 101)": "($priority) must be from -100 to 100",
        "queue()->push('f', unique: '')": "($unique) must have 1 to 1024 bytes",
        "queue()->push('f', attempts: 0)": "($attempts) must be from 1",
        "queue()->push('f', timeout: INF)": "($timeout) must be from 0 seconds",
        "queue()->push('f', [new stdClass()])": "QueueException: A job carries only plain values",
        "queue()->push('f', [fn () => 1])": "QueueException: A job carries only plain values",
        "queue()->push('f', [new OxPHP\\Shared\\Counter()])": "cannot hold a Shared object",
        "queue()->push('f', [str_repeat('x', 1025)])": "may take 1024 bytes (jobs.max_bytes)",
        "queue()->list('lost')": "($state) must be ready, delayed, running or dead",
        "queue()->list(limit: 0)": "($limit) must be from 1",
        "new Troupe\\Jobs\\Job()": "Error: Call to private",
    }.items():
        assert message in host.value(expression), expression
    assert host.counts() == {}
    assert host.value("[queue()->take(), queue()->find(1), queue()->remove(1), queue()->clear(), Troupe\\Jobs\\Job::current()]") == [None, None, False, 0, None]


def test_a_dead_letter_says_why_it_failed(job_host):
    host = job_host(AT_ONCE, code=CLASSES, ini={"memory_limit": "16M"})
    causes = {
        host.push("gone"): '"gone" was not found; have async.bootstrap load it',
        host.push("Mailer::hidden"): "Mailer has no public method hidden",
        host.push("Needy"): "the constructor of Needy needs arguments",
        host.push("note"): "[ArgumentCountError]",
        host.push("run", "throw new LogicException('no luck')"): "[LogicException] no luck in ",
        host.push("run", "exit(3)"): "it called exit(3)",
        host.push("run", "str_repeat('x', 64 << 20)"): "Allowed memory size",
        host.push("run", "while (true)", timeout=0.05): "it passed its timeout of 50 ms",
        host.push("run", "try { sleep(60); } finally { note($job->hasTimedOut()); }", timeout=0.05): "it passed its timeout of 50 ms",
    }
    host.push("run", "exit")
    host.wait_for_counts(dead=len(causes))
    for id, cause in causes.items():
        job = host.job(id)
        assert (job["state"], job["attempts"]) == ("dead", 2) and cause in job["error"], job
    assert host.notes() == [True, True]
    assert [host.metrics()[series(name)] for name in ("failed_total", "buried_total", "done_total")] == [18, 9, 1]
    host.wait_for_metric('oxphp_jobs{queue="default",state="dead"}', 9)


def test_the_backoff_doubles_up_to_its_limit(job_host):
    host = job_host({"queues.default": {"backoff": "20ms", "max_backoff": "50ms"}})
    host.push("run", "note([microtime(true), $job->error]); $job->attempts > 3 || throw new Exception(\"try $job->attempts\")")
    times, errors = zip(*host.notes(4))
    assert errors[0] is None and errors[3].startswith("[Exception] try 3")
    for attempt, pause in enumerate([20, 40, 50], 1):
        assert f"attempt {attempt} of 5, and runs again in {pause} ms" in host.log()
        assert times[attempt] - times[attempt - 1] >= (pause - 1) / 1000
    host.wait_for_counts()


def test_a_job_gives_its_own_verdict(job_host):
    host = job_host()
    host.push("run", "note($job->attempts); $job->attempts < 3 && $job->release(0.01)", attempts=1)
    assert host.notes(3) == [1, 2, 3]
    failed = host.push("run", "note([$job->fail('hopeless'), $job->done()])")
    host.push("run", "$job->done(); throw new Exception('too late')")
    host.wait_for_counts(dead=1)
    assert host.notes()[3:] == [[True, False]]
    assert (host.job(failed)["error"], host.job(failed)["attempts"]) == ("hopeless", 1)


def test_priorities_and_then_the_order_of_pushes(job_host):
    host = job_host()
    host.push("gate", "first")
    host.reached("first")
    for name, priority in [("f", -100), ("c", 0), ("a", 100), ("d", 0), ("b", 1), ("e", -1)]:
        host.push("note", name, priority=priority)
    assert host.value("array_map(fn ($job) => $job->arguments()[0], queue()->list(limit: 5))") == list("abcde")
    host.open("first")
    assert host.notes(6) == list("abcdef")


def test_a_delay_holds_back_only_its_job(job_host):
    host = job_host()
    host.push("note", "next year", delay=365 * 86400)
    before = time.time()
    host.push("run", "note(microtime(true))", delay=0.2)
    assert host.notes(1)[0] >= before + 0.199
    host.push("note", "soon", delay=0.01)
    assert host.notes(2)[1] == "soon"
    host.wait_for_counts(delayed=1)


def test_a_unique_key_is_held_until_its_job_is_done_or_dead(job_host):
    host = job_host({"queues.mail": {}})
    first = host.push("held", unique="k\0")
    host.reached("held")
    assert host.push("note", "twin", unique="k\0") == first
    assert host.push("note", "other queue", unique="k\0", queue="mail") != first
    host.notes(1)
    host.open("held")
    host.wait_for_counts()
    host.push("gone", unique="k\0", attempts=1)
    host.wait_for_counts(dead=1)
    assert host.value(f"queue()->remove({host.push('note', 'removed', unique='k' + chr(0), delay=60)})") is True
    host.push("note", "again", unique="k\0")
    assert host.notes(3) == ["other queue", ["held", 1], "again"]


def test_concurrency_bounds_the_jobs_at_once(job_host):
    host = job_host({"queues.default": {"concurrency": 2}})
    for name in "abc":
        host.push("held", name)
    host.reached("a")
    host.reached("b")
    assert host.counts() == {"running": 2, "ready": 1}
    assert host.value("[queue()->remove(1), queue()->find(1)->done()]") == [False, False]
    host.wait_until(lambda: host.metrics()[series("oldest_age_seconds")] > 0, "the age")
    assert host.value("queue()->counts()['oldest']") > 0
    host.open("b")
    host.reached("c")


def test_clear_leaves_the_running_and_the_dead(job_host):
    host = job_host()
    host.push("gone", attempts=1)
    host.push("held")
    host.reached("held")
    host.value("array_map(fn ($n) => queue()->push('note', [$n], $n % 500 ? 0 : 60), range(1, 1100))")
    assert host.counts() == {"ready": 1098, "delayed": 2, "running": 1, "dead": 1}
    assert host.value("queue()->clear()") == 1100
    assert host.counts() == {"running": 1, "dead": 1}


def test_a_taken_job_is_the_takers_to_settle(job_host, mode):
    host = job_host({"queues.default": {"concurrency": 0, "attempts": 1}})
    id = host.push("anything", 7)
    assert host.value("[($job = queue()->take())->id, $job->arguments(), queue()->take(), $job->release(), $job->done()]") == [id, [7], None, True, False]
    assert host.value("[($job = queue()->take())->attempts, $job->done()]") == [2, True]
    dropped = host.push("anything")
    host.value("queue()->take()->id")
    host.wait_for_counts(dead=1)
    assert host.job(dropped)["error"] == "it was taken, and dropped with no verdict"


def test_an_async_method_with_a_queue_is_a_job(job_host, engine):
    host = job_host({"queues.mail": {}}, code=CLASSES)
    assert host.value("[(new Postman())->later(7, 'a', tag: 'b'), Mailer::begin()]") == [None, None]
    assert host.notes(4) == [["Postman", 7, {"0": "a", "tag": "b"}, "mail"], 2, 1, 0]
    assert host.value("(new Mailer())->later('x')").startswith("TypeError")
    assert host.value("(new Mailer())->later(1, new stdClass())").startswith("QueueException: A job carries only plain values")
    assert host.value("(new Mailer())->nowhere()").startswith('QueueException: There is no queue "missing"')
    assert "cannot do for an anonymous class" in host.value("(new class extends Mailer {})->later(1)")


def test_a_job_that_crashes_its_thread_ends_dead(job_host, faulty):
    host = job_host(AT_ONCE, ini=faulty)
    id = host.push("fault", "SIGSEGV")
    host.push("note", "innocent")
    host.wait_for_counts(dead=1)
    assert (host.job(id)["attempts"], host.job(id)["error"]) == (2, "its thread crashed, or was stuck")
    assert host.notes() == ["innocent"]
    host.wait_for_metric('oxphp_thread_faults_total{pool="background",cause="SIGSEGV"}', 2)


def test_a_job_is_not_held_by_a_taker_that_crashed(job_host, faulty):
    host = job_host({"queues.default": {"concurrency": 0, "attempts": 1}}, ini=faulty)
    id = host.push("anything")
    assert host.post("/", "[$job = queue()->take(), fault('SIGSEGV')]").status == 502
    host.wait_for_counts(dead=1)
    assert host.job(id)["error"] == "its thread crashed, or was stuck"


def test_jobs_keep_their_place_while_their_threads_do_not_boot(job_host):
    host = job_host(code="file_exists(__DIR__ . '/broken') && throw new Exception('broken');")
    broken = host.write("broken", "")
    host.value("array_map(fn ($n) => queue()->push('note', [$n], attempts: 1), range(1, 20))")
    host.wait_for_log("job worker 0 did not boot: .*broken")
    host.wait_for_counts(ready=20)
    broken.unlink()
    assert host.notes(20) == list(range(1, 21))


def test_a_job_that_computes_keeps_its_lease(job_host):
    host = job_host({"jobs.lease": "900ms", "queues.default": {"concurrency": 2}})
    host.push("run", "for ($end = hrtime(true) + 2e9; hrtime(true) < $end;); note($job->attempts)")
    host.wait_for_counts()
    assert host.notes() == [1]
    assert "lost its lease" not in host.log()


def test_a_verdict_is_refused_once_the_lease_has_passed_on(job_host, job_store):
    silent = job_host({"jobs.lease": "300ms"})
    id = silent.push("held")
    silent.reached("held")
    with silent.frozen(job_store):
        other = job_host()
        other.reached("held")
    silent.open("held")
    silent.wait_for_log(f"job {id} of queue default had lost its lease")
    job = other.job(id)
    assert (job["state"], job["attempts"], job["error"]) == ("running", 2, "its daemon was lost while it ran")
    other.open("held")
    other.wait_for_counts()


def test_a_job_whose_server_keeps_dying_ends_dead(job_host):
    host = job_host({"jobs.lease": "300ms", **AT_ONCE})
    host.push("run", "note($job->attempts); gate('held')")
    for attempt in 1, 2:
        host.notes(attempt)
        os.kill(host.server(), signal.SIGKILL)
    host.wait_for_log("1 jobs of queue default are dead letters")
    assert host.notes() == [1, 2]
    assert host.counts() == {"dead": 1}


def test_a_reload_lets_a_job_finish_and_gives_the_next_to_the_new_code(job_host):
    host = job_host({"php.drain_timeout": "10ms"}, code="require __DIR__ . '/version.php';", files={"version.php": "<?php const VERSION = 1;"})
    host.push("run", "gate('held'); note([VERSION, $job->attempts]); $job->attempts > 1 || $job->release()")
    host.reached("held")
    host.push("run", "note(VERSION)")
    host.write("version.php", "<?php const VERSION = 2;")
    assert "reloaded" in host.reload()
    assert host.notes(1) == [2]
    host.open("held")
    assert host.notes(3) == [2, [1, 1], [2, 2]]
    host.server()
    host.wait_for_counts()
    host.wait_for_metric(series("pushed_total"), 2)


def test_a_stop_lets_a_job_finish_and_starts_no_other(job_host):
    host = job_host()
    host.push("held")
    host.reached("held")
    host.push("note", "next")
    host.terminate()
    host.wait_until(lambda: host.internal("/readyz").status == 503, "the stop")
    host.open("held")
    assert host.wait() == 0
    assert host.notes() == [["held", 1]]
    host.start()
    host.wait_for_counts()
    assert host.notes() == [["held", 1], "next"]


def test_a_job_that_a_stop_cuts_short_loses_no_attempt(job_host):
    host = job_host({"php.drain_timeout": "50ms"})
    host.push("held", attempts=1)
    host.reached("held")
    host.terminate()
    assert host.wait() == 0
    host.open("held")
    host.start()
    assert host.notes(1) == [["held", 1]]


def test_a_push_by_another_process_wakes_the_daemon(job_host):
    host = job_host()
    for count in 1, 2:
        assert host.command("run", host.script(f"echo queue()->push('note', [{count}])")).stdout == str(count)
        assert host.notes(count)[-1] == count
        assert "reloaded" in host.reload()


def test_each_site_has_its_own_jobs(job_host):
    sites = [{"hosts": [f"{name}.test"], "php": {"environment": {"SITE": name}}} for name in "ab"]
    host = job_host({"queues.mail": {}, "sites": sites})
    for count, name in enumerate("ab", 1):
        assert host.value("queue('mail')->push('run', ['note(getenv(\"SITE\"))'], unique: 'same')", {"Host": f"{name}.test"}) == 1
        assert host.notes(count)[-1] == name
    host.value("queue('mail')->push('f', delay: 60)", {"Host": "b.test"})
    assert " f\n" in host.command("jobs", "--site", "b.test", "list").stdout
    assert " f\n" not in host.command("jobs", "--site", "a.test", "list").stdout
    assert "give --site" in host.command("jobs").stderr
    host.wait_for_metric('oxphp_jobs_pushed_total{site="b.test",queue="mail"}', 2)


def test_what_a_job_prints_is_logged(job_host):
    host = job_host()
    host.push("run", "echo 'hello there'")
    host.wait_for_log("queue default.*hello there")


SHORT = "function short(int $n) { note([$n, Troupe\\Jobs\\Job::current()->attempts]); }"
ONE_TRY = {"queues.default": {"concurrency": 1, "attempts": 1}}


def push_short_jobs_around(host, call, *arguments):
    """A backlog whose pace has the consumer claim ahead, and which starts at the gate `go`."""
    host.push("gate", "go")
    host.reached("go")
    host.value("array_map(fn ($n) => queue()->push('short', [$n]), range(0, 599))")
    host.push(call, *arguments)
    host.value("array_map(fn ($n) => queue()->push('short', [$n]), range(600, 699))")
    host.open("go")


def test_jobs_that_were_claimed_ahead_do_not_wait_behind_a_long_one(job_host):
    host = job_host(ONE_TRY, code=SHORT)
    push_short_jobs_around(host, "gate", "long")
    host.reached("long")
    host.wait_for_counts(ready=100, running=1)
    assert host.job(602)["attempts"] == 1
    host.open("long")
    assert host.notes(700) == [[n, 1] for n in range(700)]
    host.wait_for_counts()


def test_jobs_that_were_claimed_ahead_keep_their_only_attempt_through_a_kill(job_host):
    killer = "function killer() { if (!is_file($mark = getenv('NOTES') . '.killed') && touch($mark)) exec('kill -9 ' . getmypid()); }"
    host = job_host(ONE_TRY | {"jobs.lease": "300ms"}, code=SHORT + killer)
    push_short_jobs_around(host, "killer")
    host.wait_for_log("killed by SIGKILL")
    host.wait_until(lambda: {n for n, _ in host.notes()} == set(range(700)), "every job to run")
