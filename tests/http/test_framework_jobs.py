"""Laravel's jobs and Messenger's messages on Troupe's queues, through the adapters."""

import json
import sqlite3
import subprocess
import uuid
from contextlib import closing

import pytest
from harness import apps
from harness.program import PATIENCE, TROUPE, environment, php_prefix

THROW = "throw new \\RuntimeException('on purpose')"
SPIN = "while (true) {}"
QUEUES = {"mail": {}, "brief": {"timeout": "200ms"}, "manual": {"concurrency": 0}, "failed": {"concurrency": 0}}

# The adapters ask the same of a store whatever the framework's version.
on_both_stores = pytest.mark.parametrize(
    ("job_store", "generation"), [*(("sqlite", each) for each in apps.GENERATIONS), ("redis", apps.NEWEST)], ids=str
)
on_the_newest = pytest.mark.parametrize("generation", [apps.NEWEST], ids=str)


def gave_up(generation, why="has been attempted too many times"):
    """Laravel 8 has one message for both causes."""
    both = "has been attempted too many times or run too long. The job may have previously timed out"
    return f"App\\Scripted {why if generation.laravel > 8 else both}."


def php(value):
    """As a PHP expression."""
    return f"json_decode(hex2bin('{json.dumps(value).encode().hex()}'), true)"


class Application:
    """One of the two in tests/apps that have jobs. They note what they do in a file."""

    def __init__(self, daemon, home, console):
        self.daemon, self.home, self._console = daemon, home, home / console

    def evaluate(self, code):
        """In a request."""
        answer = self.daemon.post("/", code)
        assert answer.status == 200, self.daemon.log()
        return answer.json()[0]

    def command(self, *words):
        command = [TROUPE, "run", "--config", self.daemon.config, self._console, *words, "--no-ansi", "-n"]
        ran = subprocess.run(command, env=environment(self.daemon.env), capture_output=True, text=True, timeout=PATIENCE)
        assert ran.returncode == 0, ran.stdout + ran.stderr
        return ran.stdout + ran.stderr

    def notes(self):
        file = self.home / "notes"
        return [json.loads(line) for line in file.read_text().split("\n")[:-1]] if file.exists() else []

    def names(self):
        return [name for name, _, _ in self.notes()]

    def values(self, wanted):
        return [value for name, value, _ in self.notes() if name == wanted]

    def times(self, wanted):
        return [time for name, _, time in self.notes() if name == wanted]

    def counts(self, queue):
        counts = self.evaluate(f"return \\Troupe\\Jobs\\Queue::named('{queue}')->counts()")
        return {state: count for state, count in counts.items() if count and state != "oldest"}

    def finish(self, queue="default", **left):
        """Waits until the queue holds only these numbers of jobs."""
        self.daemon.wait_until(lambda: self.counts(queue) == left, f"queue {queue} to hold {left}")

    def dead_letters(self, queue="default"):
        return self.evaluate(f"return array_column(\\Troupe\\Jobs\\Queue::named('{queue}')->list('dead'), 'error')")


class Laravel(Application):
    def dispatch(self, name, *steps, then="", **properties):
        self.evaluate(f"Scripted::dispatch(...{php({'name': name, 'steps': steps} | properties)}){then}")

    def query(self, sql):
        with closing(sqlite3.connect(self.home / "app.sqlite")) as database:
            return database.execute(sql).fetchall()

    def failed_jobs(self):
        rows = self.query("SELECT connection, queue, exception FROM failed_jobs")
        return [(connection, queue, error.split(" in /")[0]) for connection, queue, error in rows]


class Symfony(Application):
    def send(self, name, code="", to="async"):
        """Returns the message's id."""
        sent = f"$transport('{to}')->send(new Envelope(new Scripted(...{php([name, code])})))"
        return self.evaluate(f"return {sent}->last(Stamp\\TransportMessageIdStamp::class)->getId()")

    def failed_messages(self):
        """As {name: (id, error)}."""
        rows = self.evaluate("""return array_map(fn ($each) => [
            $each->getMessage()->name,
            $each->last(Stamp\\TransportMessageIdStamp::class)->getId(),
            $each->last(Stamp\\ErrorDetailsStamp::class)->getExceptionMessage(),
        ], [...$transport('failed')->all()])""")
        return {name: (str(number), error) for name, number, error in rows}


@pytest.fixture(params=apps.GENERATIONS, ids=str)
def generation(request):
    return request.param


@pytest.fixture
def job_store():
    return "sqlite"


@pytest.fixture
def prepare(request, serve, tmp_path, job_store, generation):
    def prepare(root, **more_queues):
        settings = {"http.document_root": str(root), "php.entry": "worker.php", "php.worker_mode": True}
        settings |= {"async.bootstrap": str(tmp_path / "tasks.php"), "state_dir": str(tmp_path / "state")}
        settings["queues"] = QUEUES | more_queues
        if job_store == "redis":
            url = f"redis://127.0.0.1:{request.getfixturevalue('redis').port}"
            settings["jobs.redis"] = {"url": url, "prefix": f"{uuid.uuid4()}:"}
        return serve(settings=settings, ini=generation.ini, env=apps.ENV, started=False)

    return prepare


@pytest.fixture
def laravel(prepare, tmp_path, generation):
    site = Laravel(prepare(apps.copy_laravel_jobs(tmp_path)), tmp_path, "artisan")
    site.daemon.start()
    yield site
    generation.assert_ran("laravel", *site.evaluate("return [app()->version(), get_included_files()]"))


@pytest.fixture
def symfony(prepare, tmp_path, generation):
    site = Symfony(prepare(apps.copy_messenger(tmp_path)), tmp_path, "console")
    # As in a deployment, a command compiles the container. Unlike the server, it has pcntl.
    site.command("about")
    site.daemon.start()
    yield site
    generation.assert_ran("symfony", *site.evaluate("return [Kernel::VERSION, get_included_files()]"))


# Laravel


@on_both_stores
def test_laravel_runs_jobs_at_once_or_after_their_delay(laravel):
    laravel.evaluate("note('start'); Scripted::dispatch('late')->delay(1); Scripted::dispatch('soon')")
    laravel.dispatch("overdue", then="->delay(now()->subHour())")
    laravel.dispatch("tomorrow", then="->delay(new \\DateInterval('P1D'))")
    laravel.dispatch("mail", "note('where', [$this->job->getConnectionName(), $this->job->getQueue()])", then="->onQueue('mail')")
    laravel.finish(delayed=1)
    laravel.finish("mail")
    assert sorted(laravel.names()) == ["late", "mail", "overdue", "soon", "start", "where"]
    assert laravel.times("late")[0] - laravel.times("start")[0] >= 0.999
    assert laravel.values("where") == [["troupe", "mail"]]


@on_both_stores
def test_laravel_counts_tries_and_waits_between_them(laravel):
    laravel.dispatch("flaky", THROW, THROW, tries=3, backoff=[0, 1])
    # More often than the queue's own limit of attempts.
    laravel.dispatch("released", *["$this->release()"] * 7, tries=0)
    laravel.dispatch("waiting", "$this->release(3600)", tries=2)
    laravel.finish(delayed=1)
    assert laravel.values("flaky") == [1, 2, 3]
    assert laravel.times("flaky")[2] - laravel.times("flaky")[1] >= 0.999
    assert laravel.values("released") == [1, 2, 3, 4, 5, 6, 7, 8]
    assert laravel.values("waiting") == [1]
    assert laravel.failed_jobs() == []


def test_laravel_fails_a_job_in_each_of_its_ways(laravel, generation):
    laravel.dispatch("thrown", THROW, THROW, tries=2)
    laravel.dispatch("by hand", "$this->fail(new \\LogicException('given up'))", tries=5)
    laravel.dispatch("released", "$this->release()")
    laravel.dispatch("exceptions", "$this->release()", THROW, THROW, tries=9, maxExceptions=2)
    laravel.dispatch("exit", "exit()", "exit(3)", tries=2)
    laravel.finish()
    expected = {
        "thrown": ([1, 2], ["on purpose"]),
        "by hand": ([1], ["given up"]),
        "released": ([1], [gave_up(generation)]),
        "exceptions": ([1, 2, 3], ["on purpose"]),
        "exit": ([1, 2], ["The job called exit()."]),
    }
    assert {name: (laravel.values(name), laravel.values(f"{name} failed")) for name in expected} == expected
    assert len(laravel.failed_jobs()) == 5


@on_both_stores
def test_artisan_retries_a_failed_job_from_its_first_attempt(laravel):
    laravel.dispatch("job", f"DB::beginTransaction(); file_exists(base_path('mended')) or {THROW}", then="->onQueue('mail')")
    laravel.finish("mail")
    assert laravel.failed_jobs() == [("troupe", "mail", "RuntimeException: on purpose")]
    assert "on purpose" in laravel.daemon.log()

    (laravel.home / "mended").touch()
    laravel.command("queue:retry", "all")
    laravel.finish("mail")
    assert laravel.values("job") == [1, 1]
    assert laravel.failed_jobs() == []


def test_a_job_that_laravel_cannot_list_as_failed_is_a_dead_letter(laravel):
    laravel.query("DROP TABLE failed_jobs")
    laravel.dispatch("job", THROW)
    laravel.finish(dead=1)
    assert "no such table: failed_jobs" in laravel.dead_letters()[0]
    assert laravel.values("job") == [1]


def test_laravel_meets_a_timeout_as_its_worker_does(laravel, generation):
    timed_out = gave_up(generation, "has timed out")
    server = laravel.daemon.server()
    in_transaction = "DB::transaction(fn () => [DB::table('orders')->insert(['name' => 'lost']), sleep(60)])"
    laravel.dispatch("strict", in_transaction, tries=3, timeout=1, failOnTimeout=True)
    # That connection gives two tries and a short timeout.
    laravel.dispatch("twice", SPIN, SPIN, then="->onConnection('patient')")
    laravel.dispatch("recovers", SPIN, then="->onConnection('patient')")
    laravel.finish()
    laravel.finish("mail")
    assert [laravel.values(name) for name in ("strict", "twice", "recovers")] == [[1], [1, 2], [1, 2]]
    assert [laravel.values(f"{name} failed") for name in ("strict", "twice", "recovers")] == [[timed_out], [timed_out], []]
    assert sorted(row[:2] for row in laravel.failed_jobs()) == [("patient", "mail"), ("troupe", "default")]
    assert laravel.query("SELECT * FROM orders") == []
    assert laravel.daemon.server() == server


def test_laravel_fails_a_job_whose_last_try_ended_its_thread(prepare, tmp_path, generation, no_leak_check):
    daemon = prepare(apps.copy_laravel_jobs(tmp_path), default={"attempts": 1, "backoff": "1ms"})
    laravel = Laravel(daemon, tmp_path, "artisan")
    laravel.daemon.start()
    laravel.dispatch("job", "class Twice { const A = 1, A = 2; }")
    laravel.finish()
    assert (laravel.values("job"), laravel.values("job failed")) == ([1], [gave_up(generation)])
    assert len(laravel.failed_jobs()) == 1


def test_laravel_pushes_after_the_commit(laravel):
    sizes = laravel.evaluate("""
        foreach (['rollBack', 'commit'] as $end) {
            DB::beginTransaction();
            Scripted::dispatch('asked')->onQueue('manual')->afterCommit();
            Scripted::dispatch('configured')->onConnection('patient')->onQueue('manual');
            $sizes[] = Queue::size('manual');
            DB::$end();
            $sizes[] = Queue::size('manual');
        }
        return $sizes""")
    assert sizes == [0, 0, 0, 2]

    child = "DB::beginTransaction(); Scripted::dispatch('{}')->afterCommit();"
    laravel.dispatch("abandons", child.format("lost"))
    laravel.dispatch("commits", child.format("kept") + "DB::commit()")
    laravel.finish()
    assert laravel.names() == ["abandons", "commits", "kept"]


def test_laravel_runs_a_chain_until_a_link_fails(laravel):
    links = [["a"], ["b", ["$this->release()"], 2], ["c", [THROW]], ["d"]]
    laravel.evaluate(f"Bus::chain(array_map(fn ($link) => new Scripted(...$link), {php(links)}))->dispatch()")
    laravel.finish()
    assert laravel.names() == ["a", "b", "b", "c", "c failed"]


def test_a_unique_job_is_queued_once_until_it_has_run(laravel):
    dispatch = f"Unique::dispatch('unique', {php(['''require_once getenv('GATES_PHP'); gate('unique')'''])})"
    laravel.evaluate(dispatch)
    laravel.daemon.reached("unique")
    laravel.evaluate(dispatch)
    assert laravel.counts("default") == {"running": 1}
    laravel.daemon.open("unique")
    laravel.finish()
    laravel.evaluate(dispatch)
    laravel.finish()
    assert laravel.values("unique") == [1, 1]


def test_laravel_resets_between_jobs_and_looks_like_artisan(laravel):
    look = "note('state', [app('scoped'), DB::transactionLevel(), url('/a'), app()->runningInConsole(), env('GREETING')]);"
    dirty = "Log::error('seen'); Log::withContext(['user' => 'private']); app('scoped')->mark = 1; DB::beginTransaction();"
    for ending in ("return", THROW, "exit()", "return"):
        laravel.dispatch("job", look + dirty + ending)
    laravel.evaluate("\\Troupe\\Jobs\\Queue::named()->push(Plain::class)")
    laravel.finish()
    assert laravel.values("state") == [[{}, 0, "https://shop.example/a", True, "hello"]] * 4
    seen = [line for line in laravel.daemon.log().splitlines() if "ERROR: seen" in line]
    assert ["private" in line for line in seen] == [False] * 4
    assert laravel.values("plain") == ["https://shop.example"]


@on_both_stores
def test_maintenance_mode_holds_jobs_in_order_and_costs_no_tries(laravel):
    down = laravel.home / "storage/framework/down"
    laravel.dispatch("first", "touch(storage_path('framework/down')); $this->release()", tries=2)
    laravel.daemon.wait_until(down.exists, "maintenance mode")
    laravel.dispatch("second")
    laravel.dispatch("third")
    ids = "return array_column(\\Troupe\\Jobs\\Queue::named()->list('running'), 'id')"
    laravel.daemon.wait_until(lambda: max(laravel.evaluate(ids), default=0) > 3, "a job to be put back")
    assert laravel.names() == ["first"]

    down.unlink()
    laravel.finish()
    assert [note[:2] for note in laravel.notes()] == [["first", 1], ["first", 2], ["second", 1], ["third", 1]]


def test_a_looping_listener_holds_a_job_for_longer_than_its_timeout(laravel):
    (laravel.home / "hold").touch()
    laravel.dispatch("listens", "app('queue')->looping(fn () => !file_exists(base_path('hold')))", then="->onQueue('mail')")
    laravel.dispatch("job", then="->onConnection('patient')")
    ids = "return array_column(\\Troupe\\Jobs\\Queue::named('mail')->list('running'), 'id')"
    laravel.daemon.wait_until(lambda: max(laravel.evaluate(ids), default=0) > 2, "the job to be put back")
    assert laravel.names() == ["listens"]
    (laravel.home / "hold").unlink()
    laravel.finish("mail")
    assert laravel.values("job") == [1]


@on_both_stores
def test_artisan_works_and_clears_a_queue_that_has_no_threads(laravel):
    laravel.dispatch("flaky", THROW, tries=2, then="->onQueue('manual')")
    laravel.dispatch("broken", THROW, then="->onQueue('manual')")
    laravel.dispatch("later", then="->onQueue('manual')->delay(3600)")
    sizes = "return array_map(fn ($method) => Queue::$method('manual'), ['size', 'pendingSize', 'delayedSize', 'reservedSize'])"
    assert laravel.evaluate(sizes) == [3, 2, 1, 0]
    assert 0 <= laravel.evaluate("return time() - Queue::creationTimeOfOldestPendingJob('manual')") <= PATIENCE
    laravel.evaluate("\\Troupe\\Jobs\\Queue::named('manual')->push(Plain::class, priority: 1)")

    laravel.command("queue:work", "--queue=manual", "--stop-when-empty", "--sleep=0")
    assert (laravel.values("flaky"), laravel.values("broken")) == ([1, 2], [1])
    assert laravel.failed_jobs() == [("troupe", "manual", "RuntimeException: on purpose")]
    assert laravel.counts("manual") == {"delayed": 2}
    assert "Cleared 2 jobs" in laravel.command("queue:clear", "--queue=manual", "--force")
    assert laravel.evaluate("return Queue::creationTimeOfOldestPendingJob('manual')") is None


@on_the_newest
def test_a_job_has_the_context_of_its_request_and_its_own_deferred_work(laravel):
    context = "\\Illuminate\\Support\\Facades\\Context"
    for name, ending in {"a": "return", "b": THROW, "c": "exit()", "d": "return"}.items():
        step = f"note('context', {context}::all()); {context}::add('left', 1); defer(fn () => note('deferred', '{name}')); {ending}"
        laravel.evaluate(f"{context}::add('{name}', 1); Scripted::dispatch('job', {php([step])})")
    laravel.dispatch("job", f"note('context', {context}::all())")
    laravel.finish()
    assert laravel.values("context") == [{"a": 1}, {"b": 1}, {"c": 1}, {"d": 1}, []]
    assert laravel.values("deferred") == ["a", "d"]


@on_the_newest
def test_artisan_pauses_and_resumes_a_queue(laravel):
    laravel.command("queue:pause", "troupe:default")
    laravel.dispatch("job")
    ids = "return array_column(\\Troupe\\Jobs\\Queue::named()->list('running'), 'id')"
    laravel.daemon.wait_until(lambda: max(laravel.evaluate(ids), default=0) > 1, "the job to be put back")
    assert laravel.names() == []
    laravel.command("queue:resume", "troupe:default")
    laravel.finish()
    assert laravel.values("job") == [1]


@on_the_newest
def test_laravel_forwards_a_queue_and_lists_its_jobs(laravel):
    laravel.evaluate("""Queue::forward(['default' => 'manual', 'manual' => 'failed']);
        Scripted::dispatch('now');
        Unique::dispatch('later')->delay(3600);
        \\Troupe\\Jobs\\Queue::named('manual')->push(Plain::class)""")
    listed = "return array_map(fn ($list) => Queue::$list('manual')->map(fn ($job) => [$job->name, $job->attempts]), %s)"
    listed %= php(["pendingJobs", "delayedJobs", "reservedJobs"])
    assert laravel.evaluate(listed) == [[["App\\Scripted", 0]], [["App\\Unique", 0]], []]
    assert laravel.evaluate(f"$taken = Queue::pop('manual'); {listed}") == [[], [["App\\Unique", 0]], [["App\\Scripted", 1]]]


@on_the_newest
def test_laravel_is_told_to_ask_one_queue_at_a_time(laravel):
    def error(method):
        return laravel.evaluate(f"try {{ Queue::{method}(); }} catch (\\Throwable $error) {{ return $error->getMessage(); }}")

    instead = {"totalSize": "size"}
    for state in ("Pending", "Delayed", "Reserved"):
        instead |= {f"total{state}Size": f"{state.lower()}Size", f"all{state}Jobs": f"{state.lower()}Jobs"}
    for method, other in instead.items():
        assert error(method) == f"Troupe's queue driver has no {method}(). Call {other}($queue) for each queue."
    assert error("totalNonsense") == "Call to undefined method Troupe\\Adapters\\LaravelQueue\\Queue::totalNonsense()"


def test_a_push_says_what_it_lacks(laravel, generation):
    push = "try { Queue::pushOn('sms', new Scripted('job')); } catch (\\Exception $error) { return $error->getMessage(); }"
    assert 'There is no queue "sms"' in laravel.evaluate(push)

    command = [php_prefix() / "bin/php", "-n", *(f"-d{name}={value}" for name, value in generation.ini.items())]
    ran = subprocess.run([*command, laravel.home / "artisan", "ticks", "1"], env=environment(apps.ENV), capture_output=True, text=True)
    assert "Run this script with `troupe run`" in ran.stdout + ran.stderr


# Symfony Messenger


@on_both_stores
def test_messenger_handles_messages_at_once_or_after_their_delay(symfony):
    symfony.evaluate("""note('start');
        $bus->dispatch(new Scripted('late'), [new Stamp\\DelayStamp(300)]);
        $bus->dispatch(new Scripted('tomorrow'), [new Stamp\\DelayStamp(86_400_000)]);
        $bus->dispatch(new Scripted('soon'));
        $bus->dispatch(new Scripted('held'));
        $bus->dispatch(new Batched());
        \\Troupe\\Jobs\\Queue::named()->push(Handler::class . '::greet')""")
    symfony.finish(delayed=2)
    assert sorted(symfony.names()) == ["batch", "late", "plain", "soon", "start"]
    assert symfony.times("late")[0] - symfony.times("start")[0] >= 0.299
    assert (symfony.values("batch"), symfony.values("plain")) == ([1], ["hello"])


@on_both_stores
def test_messenger_retries_and_then_its_commands_serve_the_failure_transport(symfony):
    unless_mended = f"file_exists({php(str(symfony.home / 'mended'))}) or {THROW}"
    symfony.send("mendable", unless_mended)
    symfony.send("hopeless", "throw new \\Symfony\\Component\\Messenger\\Exception\\UnrecoverableMessageHandlingException('never')")
    symfony.finish()
    first, second, third = symfony.times("mendable")
    assert second - first >= 0.099 and third - second >= 0.199
    assert len(symfony.times("hopeless")) == 1
    failed = symfony.failed_messages()
    assert {name: error for name, (_, error) in failed.items()} == {"mendable": "on purpose", "hopeless": "never"}

    shown = symfony.command("messenger:failed:show")
    assert "There are 2 messages" in shown and "on purpose" in shown and "never" in shown
    symfony.command("messenger:failed:remove", failed["hopeless"][0], "--force")
    # It fails again, and goes back with a delay.
    symfony.command("messenger:failed:retry", failed["mendable"][0], "--force")
    assert symfony.counts("failed") == {"delayed": 1}
    again = symfony.daemon.wait_until(symfony.failed_messages, "the message to be due")

    (symfony.home / "mended").touch()
    symfony.command("messenger:failed:retry", again["mendable"][0], "--force")
    assert len(symfony.times("mendable")) == 5
    assert symfony.counts("failed") == {}


def test_a_timeout_or_an_exit_is_a_failure_to_messenger(symfony):
    symfony.send("slow", SPIN, to="brief")
    symfony.send("exit", "exit()")
    symfony.finish("brief")
    symfony.finish()
    assert (len(symfony.times("slow")), len(symfony.times("exit"))) == (2, 3)
    errors = {name: error for name, (_, error) in symfony.failed_messages().items()}
    assert errors == {"slow": "The handler timed out.", "exit": "The handler called exit()."}


def test_messenger_resets_services_between_messages(symfony):
    look = "note('state', [$this->state, $this->database->getTransactionNestingLevel()]);"
    for ending in ("return", THROW, "exit()"):
        symfony.send("message", f"{look} $this->state[] = 'private'; $this->database->beginTransaction(); {ending}")
    symfony.finish()
    assert symfony.values("state") == [[[], 0]] * 7


def test_a_message_that_cannot_be_decoded_is_kept(symfony):
    symfony.evaluate("""class Gone {}
        foreach (['async', 'manual'] as $name) {
            $transport($name)->send(new Envelope(new Gone()));
        }""")
    symfony.send("next")
    why = 'Message class "App\\Gone" not found during decoding.'
    if symfony.evaluate("return Kernel::VERSION_ID") < 80100:
        symfony.finish(dead=1)
        with pytest.raises(AssertionError, match='Message class "App.Gone" not found'):
            symfony.command("messenger:consume", "manual", "--limit=1")
        assert symfony.dead_letters() == symfony.dead_letters("manual") == [why]
    else:
        # Messenger retries it, and then sends it to the failure transport.
        symfony.finish()
        symfony.command("messenger:consume", "manual", "--failure-limit=4")
        assert symfony.counts("manual") == {}
        errors = "return array_map(fn ($each) => $each->getMessage()->getMessage(), [...$transport('failed')->all()])"
        assert [why in each for each in symfony.evaluate(errors)] == [True, True]
    assert symfony.names() == ["next"]


def test_a_command_consumes_a_queue_that_has_no_threads(symfony, generation):
    ids = [symfony.send(name, to="manual") for name in "abc"]
    found = symfony.evaluate(f"""$manual = $transport('manual');
        return [
            $manual->getMessageCount(), count([...$manual->all(2)]), $manual->find('{ids[1]}')->getMessage()->name,
            $manual->find('{ids[1]}x'), $manual instanceof \\Symfony\\Component\\Messenger\\Transport\\Receiver\\KeepaliveReceiverInterface,
        ]""")
    assert found == [3, 2, "b", None, generation.symfony >= 7]
    symfony.command("messenger:consume", "manual", "--limit=2")
    symfony.command("messenger:consume", "async", "--queues=manual", "--limit=1")
    assert (symfony.names(), symfony.counts("manual")) == (["a", "b", "c"], {})

    setup = "try { $transport('undeclared')->setup(); } catch (Exception\\TransportException $error) { return $error->getMessage(); }"
    assert 'There is no queue "undeclared"' in symfony.evaluate(setup)
