"""`Process` and `Daemon`, under Winter's names and Troupe's."""

import re
import subprocess

import pytest

from harness.program import PATIENCE, TROUPE, environment

HEAD = r"""<?php
use Flytachi\Winter\Kernel\Process\{Activity, InterruptedException, ProcessAlreadyRunningException};
use Flytachi\Winter\Kernel\Process\Daemon\{RestartMode, RestartPolicy, ScalingPolicy};
use Flytachi\Winter\Kernel\Process\Stereotype\{Daemon, Process};
use OxPHP\Shared\{Counter, Registry};
use Troupe\Services\Service;
"""
HELPERS = r"""
function counter($name) { return Registry::counter($name, fn () => new Counter()); }
function say(...$words) { echo '<', implode(' ', $words), ">\n"; }
"""
PAGE = r"""<?php
require_once __DIR__ . '/classes.php';
try {
    echo json_encode(eval('return ' . file_get_contents('php://input') . ';'));
} catch (Throwable $thrown) {
    echo json_encode((new ReflectionClass($thrown))->getShortName() . ': ' . $thrown->getMessage());
}
"""


@pytest.fixture
def host(serve):
    """Starts a daemon that has `classes`, and `Job` as a service. `value()` gives that of a PHP expression."""

    def start(classes, *, services=({"class": "Job", "backoff": "1ms"},), files=None, settings=None, ini=None):
        source = HEAD + "require_once getenv('GATES_PHP');" + HELPERS + classes
        settings = {"async.bootstrap": "public/classes.php", "services": list(services), **(settings or {})}
        daemon = serve({"classes.php": source, "index.php": PAGE, **(files or {})}, settings=settings, ini=ini)
        daemon.value = lambda expression: daemon.post("/", expression).json()
        return daemon

    return start


def said(daemon):
    return re.findall(r"service \S+: <(.*)>", daemon.log())


def hear(daemon, words, times=1):
    daemon.wait_until(lambda: said(daemon).count(words) >= times, repr(words))


def process(body, members=""):
    return f"class Job extends Process {{ {members} public function run(): void {{ {body} }} }}"


HOOKS = """
protected function onTerminate(): void { say('terminate'); }
protected function onShutdown(): void { say('shutdown'); }
"""


def test_a_stop_interrupts_an_idle_sleep(host, engine):
    body = "try { say('up'); $this->sleep(3600); } catch (InterruptedException $e) { say('woken', (int) $this->isRunning()); throw $e; }"
    daemon = host(process(body, HOOKS))
    hear(daemon, "up")
    assert (daemon.stop(), said(daemon)) == (0, ["up", "terminate", "woken 0", "shutdown"])
    assert "failed" not in daemon.log()


def test_busy_work_is_left_to_finish_and_the_status_shows_it(host):
    body = """$this->markBusy(); gate('busy'); $this->sleep(0.01); say($this->activity()->name);
    $this->markIdle(); say($this->activity()->name); $this->sleep(3600); say('not reached');"""
    daemon = host(process(body), services=[{"class": "Job", "restart": "always", "backoff": "1ms"}])
    daemon.reached("busy")
    status = daemon.value("Job::status()")
    assert status.pop("startedAt") == pytest.approx(daemon.value("time()"), abs=PATIENCE)
    assert status == {"pid": daemon.server(), "className": "Job", "activity": "busy", "isStopping": False}
    assert daemon.value("[Job::stop(), Job::status()->isStopping]") == [True, True]
    daemon.open("busy")
    daemon.wait_until(lambda: daemon.value("Job::status()") is None, "its end")
    assert (said(daemon), daemon.value("Job::stop()")) == (["BUSY", "IDLE"], False)
    assert "starting it again" not in daemon.log()


def test_a_stop_during_the_bootstrap_is_no_failure(host):
    daemon = host("gate('boot'); if (true) {" + process("say('up');") + "}")
    daemon.reached("boot")
    daemon.terminate()
    assert (daemon.wait(), said(daemon)) == (0, [])
    assert "is not declared" not in daemon.log()


def test_the_grace_bounds_busy_work(host):
    daemon = host(process("$this->markBusy(); say('up'); for (;;);", "protected float $grace = 0.05;" + HOOKS))
    hear(daemon, "up")
    assert daemon.value("Job::stop()") is True
    hear(daemon, "shutdown")
    assert "service Job has not ended in time" in daemon.log()


@pytest.mark.parametrize(
    "end, how",
    [
        ("$this->requestStop(); while ($this->isRunning());", "has ended"),
        ("$this->spawn($this->requestStop(...)); $this->sleep(3600);", "has ended"),
        ("exit(2);", "failed"),
        ("throw new LogicException('no');", "failed"),
        ("eval('class Job {}');", "failed"),
    ],
    ids=["request", "request-in-task", "exit", "exception", "fatal"],
)
def test_on_shutdown_follows_every_end_once(host, end, how):
    daemon = host(process(end, HOOKS), services=[{"class": "Job", "restart": "never"}])
    daemon.wait_for_log("service Job " + how)
    assert said(daemon) == ["shutdown"]


def test_spawn_keeps_to_the_concurrency_and_its_tasks_are_awaited(host):
    body = """say($this->spawn(fn () => 6 * 7)->get());
    $this->spawn(fn () => throw new LogicException('lost'));
    foreach (['a', 'b', 'c'] as $name) {
        $this->spawn(function () use ($name) { gate($name); $this->sleep(0.001); say('end', $name); });
        say('spawned', $name, $this->activity()->name);
    }
    $this->sleep(3600);"""
    daemon = host(process(body, "protected int $concurrency = 2;" + HOOKS))
    daemon.reached("b")
    assert said(daemon) == ["42", "spawned a BUSY", "spawned b BUSY"]
    daemon.open("a")
    daemon.reached("c")
    daemon.terminate()
    hear(daemon, "terminate")
    daemon.open("b")
    hear(daemon, "end b")
    assert (daemon.stop(), said(daemon)[3:]) == (0, ["end a", "spawned c BUSY", "terminate", "end b", "end c", "shutdown"])
    assert daemon.log().count("LogicException: lost") == 1


def test_dispatch_runs_a_class_once_at_a_time(host):
    daemon = host(process("say('up', $this->pid); $this->sleep(3600);"), services=[])
    for times in (1, 2):
        assert daemon.value("[Job::status(), Job::dispatch()]") == [None, daemon.server()]
        hear(daemon, f"up {daemon.server()}", times)
        assert daemon.value("Job::dispatch()").startswith("ProcessAlreadyRunningException: Job is running on this host")
        assert daemon.value("Job::stop()") is True
        daemon.wait_until(lambda: daemon.value("Job::status()") is None, "its end")
    assert "elsewhere, use dispatch()" in daemon.value("Job::start()")
    assert daemon.value(r"Troupe\Services\Daemon::dispatch()") == r"Error: the class Troupe\Services\Daemon is abstract"


STARTS = {
    "files": {"start.php": "<?php require __DIR__ . '/classes.php'; Job::start(); say('returned');"},
    "services": [{"script": "public/start.php", "backoff": "1ms"}],
}


def test_start_runs_in_a_script_which_may_crash(host, faulty):
    body = "counter('runs')->add() == 1 && fault('SIGSEGV'); say('up'); $this->sleep(3600);"
    daemon = host(process(body), ini=faulty, **STARTS)
    hear(daemon, "up")
    assert "ProcessAlreadyRunningException" not in daemon.log()


def test_a_reset_of_opcache_stops_what_a_script_has_started(host):
    daemon = host(process("say('up'); $this->sleep(3600);"), settings={"php.drain_timeout": "1s"}, **STARTS)
    hear(daemon, "up")
    daemon.value("opcache_reset()")
    hear(daemon, "up", 2)
    assert said(daemon) == ["up", "returned", "up"]


def test_start_works_on_the_command_line(tmp_path):
    body = "try { self::start(); } catch (Error) { say('nested'); } say(self::status()->activity === Activity::IDLE);"
    (tmp_path / "main.php").write_text(HEAD + HELPERS + process(body, HOOKS) + "Job::start(); var_dump(Job::status());")
    ran = subprocess.run([TROUPE, "run", "main.php"], cwd=tmp_path, env=environment({}), capture_output=True, text=True, timeout=PATIENCE)
    assert (ran.returncode, ran.stdout) == (0, "<nested>\n<1>\n<shutdown>\nNULL\n")


PSR_LOG = r"""eval('namespace Psr\Log; interface LoggerInterface {
    public function info(string|\Stringable $message, array $context = []): void;
    public function log($level, $message, array $context = []);
}');"""


@pytest.mark.parametrize("has_psr", [False, True])
def test_the_logger_writes_to_the_log(host, has_psr):
    body = r"""$this->logger->warning('sent {count}', ['count' => 3, 'to' => [1]]);
    say((int) ($this->logger instanceof Psr\Log\LoggerInterface));"""
    daemon = host(PSR_LOG * has_psr + process(body, "protected ?string $processTitle = 'mailer';"))
    hear(daemon, str(int(has_psr)))
    assert re.search(r"(?i)warn.*mailer: sent 3 to=\[1\]", daemon.log())


def test_the_container_makes_the_object(host):
    container = r"""Troupe\Concurrent\Executors::useContainer(new class {
        public function has(string $id): bool { return $id === 'Job'; }
        public function get(string $id): object { $job = new Job(); $job->given = 'injected'; return $job; }
    });"""
    hear(host(process("say($this->given);", "public string $given;") + container), "injected")


@pytest.mark.parametrize(
    "classes, cause",
    [
        ("", "the class Job is not declared"),
        ("class Job {}", "the class Job does not extend"),
        ("class Job extends Daemon {}", "DaemonConfigException: Job needs a workerRun() or a $workerClass"),
        ("class Job extends Daemon { protected ?string $workerClass = 'Job'; }", "Job must be a Process, and no Daemon"),
        (process("new RestartPolicy(backoff: -1);"), "RestartPolicy: $backoff must be 0 or more"),
        (process("new ScalingPolicy(0);"), "ScalingPolicy: $scaleInterval must be above 0"),
    ],
    ids=["missing", "no-process", "no-body", "worker-class", "backoff", "interval"],
)
def test_a_class_that_cannot_run_fails_with_the_cause(host, classes, cause):
    daemon = host(classes, services=[{"class": "Job", "restart": "never"}])
    daemon.wait_for_log("service Job failed")
    assert cause in daemon.log()


def fleet(body, members="", restart="backoff: 0.001"):
    return f"""class Job extends Daemon {{
        {members}
        protected function workerRun(): void {{ $slot = Service::replica(); $run = counter("runs$slot")->add(); {body} }}
        protected function restart(): RestartPolicy {{ return new RestartPolicy({restart}); }}
        protected function onWorkerExit(int $slot, int $pid, bool $crashed): void {{ say('exit', $slot, (int) $crashed); }}
        protected function onScale(int $from, int $to): void {{ say('scale', $from, $to); }}
    }}"""


def test_a_daemon_runs_its_worker_class_in_each_slot_and_ends_last(host, engine):
    daemon = host("""
    class Mailer extends Process {
        protected function afterFork(): void { say('fork', Service::replica()); }
        public function run(): void { say('up', Service::replica(), Daemon::supervising() ?? 'none'); $this->sleep(3600); }
    }
    class Job extends Daemon {
        protected int $replicas = 2;
        protected ?string $workerClass = Mailer::class;
        protected function onWorkerStart(int $slot, int $pid): void { say('start', $slot, self::supervising()); }
        protected function onWorkerExit(int $slot, int $pid, bool $crashed): void { say('exit', $slot, (int) $crashed); }
        protected function tick(): void { throw new LogicException('in tick'); }
        protected function onShutdown(): void { say('shutdown'); }
    }""")
    hear(daemon, "up 0 none")
    hear(daemon, "up 1 none")
    daemon.wait_for_log(r"Job: tick\(\) threw exception=LogicException: in tick")
    assert (daemon.stop(), said(daemon)[-1]) == (0, "shutdown")
    lines = ["fork {}", "up {} none", "start {} Job", "exit {} 0"]
    assert sorted(said(daemon)[:-1]) == sorted(line.format(slot) for line in lines for slot in (0, 1))


def test_a_worker_that_fails_waits_twice_as_long_each_time(host, faulty):
    body = "match ($run) { 1 => exit(1), 2 => throw new Exception(), 3 => fault('SIGSEGV'), 4 => say('up') }; $this->sleep(3600);"
    daemon = host(fleet(body, restart="backoff: 0.005"), ini=faulty)
    daemon.wait_until(lambda: len(re.findall(r"worker 0 failed; starting", daemon.log())) >= 3, "three failures")
    hear(daemon, "up")
    assert re.findall(r"Job: worker 0 failed; starting it again in (\d+) ms", daemon.log()) == ["5", "10", "20"]


SCALES = """
protected function desiredReplicas(): int { return %d + counter('more')->get(); }
protected function scaling(): ScalingPolicy { return new ScalingPolicy(0.002, %s); }
protected function tick(): void { counter('ticks')->add(); }
"""


def pass_ticks(daemon):
    first = daemon.value("counter('ticks')->get()")
    daemon.wait_until(lambda: daemon.value("counter('ticks')->get()") > first + 10, "ten ticks")


@pytest.mark.parametrize("restart, status, runs", [("ALWAYS", 0, 2), ("ON_FAILURE", 0, 1), ("NEVER", 1, 1)])
def test_a_slot_that_the_policy_leaves_stays_empty(host, restart, status, runs):
    body = f"say('run', $run); $run == 1 && exit({status}); $this->sleep(3600);"
    daemon = host(fleet(body, SCALES % (1, "cooldown: 0"), f"RestartMode::{restart}, backoff: 0"))
    hear(daemon, f"exit 0 {status}")
    hear(daemon, f"run {runs}")
    pass_ticks(daemon)
    assert daemon.value("counter('runs0')->get()") == runs


def test_a_daemon_fails_at_max_restarts_and_stops_its_other_workers(host):
    body = "if ($slot == 0) { exit(1); } $this->sleep(3600);"
    daemon = host(fleet(body, "protected int $replicas = 2;", "maxRestarts: 3, backoff: 0"), services=[{"class": "Job", "restart": "never"}])
    daemon.wait_for_log("service Job failed")
    assert said(daemon) == ["exit 0 1"] * 3 + ["exit 1 0"]
    assert "Job gives up: it has reached maxRestarts (3)" in daemon.log()


def test_it_scales_by_steps_and_retires_the_idle_and_then_the_highest(host):
    body = "$slot == 2 && $this->markBusy(); say('up', $slot); while ($this->isRunning()) { $this->sleep(0.01); }"
    daemon = host(fleet(body, SCALES % (0, "scaleDownStabilization: 0, cooldown: 0, scaleStep: 2")))
    pass_ticks(daemon)
    daemon.value("counter('more')->add(3)")
    for slot in range(3):
        hear(daemon, f"up {slot}")
    for slot in (1, 0, 2):
        daemon.value("counter('more')->add(-1)")
        hear(daemon, f"exit {slot} 0")
    assert [each[6:] for each in said(daemon) if "scale" in each] == ["0 2", "2 3", "3 2", "2 1", "1 0"]


@pytest.mark.parametrize(
    "policy, changes, scaled",
    [
        ("scaleUpDelay: 3600, cooldown: 0", [1], []),
        ("scaleDownStabilization: 3600, cooldown: 0", [1, -2], ["scale 1 2"]),
        ("scaleDownStabilization: 0, cooldown: 3600", [1, 1], ["scale 1 2"]),
        ("scaleUpDelay: 0.02, scaleDownStabilization: 0.02, cooldown: 0", [1, -1], ["scale 1 2", "scale 2 1"]),
    ],
    ids=["up", "down", "cooldown", "short"],
)
def test_the_scaling_policy_holds_a_change_back(host, policy, changes, scaled):
    daemon = host(fleet("say('up'); $this->sleep(3600);", SCALES % (1, policy)))
    hear(daemon, "up")
    for index, change in enumerate(changes):
        daemon.value(f"counter('more')->add({change})")
        for words in scaled[index : index + 1]:
            hear(daemon, words)
        pass_ticks(daemon)
    assert [each for each in said(daemon) if "scale" in each] == scaled


def test_a_silent_worker_is_replaced_and_one_that_sleeps_or_touches_is_not(host):
    body = """if ($slot == 1) { $this->sleep(3600); }
    while ($slot == 2 && !Service::isStopping()) { $this->touch(); oxphp_usleep(5000); }
    $slot == 0 && $run == 1 && oxphp_sleep(3600);
    say('again'); $this->sleep(3600);"""
    daemon = host(fleet(body, "protected int $replicas = 3; protected float $livenessTimeout = 1.0;"))
    hear(daemon, "again")
    assert said(daemon) == ["exit 0 1", "again"]
    assert "worker 0 has been silent for 1 s" in daemon.log()


def test_a_reload_waits_for_the_workers_for_as_long_as_their_grace(host):
    body = "$this->markBusy(); say('up', $run); $run == 1 && oxphp_sleep(3600); $this->markIdle(); $this->sleep(3600);"
    daemon = host(fleet(body, "protected float $grace = 0.2;"))
    hear(daemon, "up 1")
    daemon.reload()
    hear(daemon, "up 2")
    assert said(daemon) == ["up 1", "exit 0 0", "up 2"]
    assert "service Job[0] has not ended in time" in daemon.log()


def test_the_workers_of_a_master_that_dies_end_before_their_successors_start(host):
    members = SCALES.replace("counter('ticks')->add();", "counter('die')->compareAndSet(1, 0) && exit(1);") % (1, "cooldown: 0")
    body = "say('up', $run); try { $this->sleep(3600); } finally { $run == 1 && gate('old'); say('end', $run); }"
    daemon = host(fleet(body, members))
    hear(daemon, "up 1")
    daemon.value("counter('die')->add()")
    daemon.reached("old")
    daemon.wait_until(lambda: daemon.value("Job::status()"), "the next master")
    daemon.open("old")
    hear(daemon, "up 2")
    assert said(daemon) == ["up 1", "end 1", "up 2"]
