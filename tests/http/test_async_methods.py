"""#[Async] in a served application, under Winter's names, and the check of a source tree."""

import json
import subprocess

import pytest

from harness.program import PATIENCE, TROUPE, environment

WINTER = r"""
use Flytachi\Winter\Kernel\App\Attribute\{Bean, Configuration, EnableAsync};
use Flytachi\Winter\Kernel\Concurrent\Async\Async;
use Flytachi\Winter\Kernel\Concurrent\{CompletableFuture, ExecutorService, Executors, Future};
use Flytachi\Winter\Kernel\Concurrent\{RejectPolicy, TimeoutException};

#[EnableAsync] final class Application {}
"""


def test_side_effects_do_not_delay_the_response(app, mode):
    daemon = app(
        "echo (new RegistrationService())->register('ann');",
        boot=WINTER
        + """
        class NotificationService {
            #[Async] public function sendWelcome(string $user): void {
                gate("mail-$user");
                throw new RuntimeException("no mailbox for $user");
            }
        }
        class RegistrationService {
            public function register(string $user): string {
                $this->afterRegistration($user);
                return "created $user";
            }
            #[Async] protected function afterRegistration(string $user): void {
                (new NotificationService())->sendWelcome($user);
                gate("crm-$user");
                mark('lead');
            }
        }
        """,
    )
    assert daemon.get("/").text == "created ann"
    for gate in ("mail-ann", "crm-ann"):
        daemon.reached(gate)
    daemon.open("crm-ann")
    daemon.reached("lead")
    daemon.open("mail-ann")
    daemon.wait_for_log("no mailbox for ann")


DASHBOARD = """
class DashboardService {
    #[Async] public function balance(int $userId): Future {
        gate('billing');
        return CompletableFuture::completedFuture($userId * 10);
    }
    #[Async] public function usage(int $userId): Future {
        gate('stats');
        return CompletableFuture::completedFuture($userId + 1);
    }
    public function build(int $userId, float $timeout): array {
        $balance = $this->balance($userId);
        $usage = $this->usage($userId);
        try {
            return ['balance' => $balance->get(timeout: $timeout), 'usage' => $usage->get(timeout: $timeout)];
        } catch (TimeoutException) {
            return ['balance' => null, 'usage' => null, 'degraded' => true];
        }
    }
}
"""
BUILD = "echo json_encode((new DashboardService())->build(7, (float) $_GET['timeout']));"


def test_the_dashboard_asks_both_services_at_once(app, mode):
    daemon = app(BUILD, boot=WINTER + DASHBOARD)
    pending = daemon.begin("/?timeout=60")
    for step in (daemon.reached, daemon.open):
        step("billing")
        step("stats")
    assert json.loads(pending.response().text) == {"balance": 70, "usage": 8}


def test_the_dashboard_degrades_at_its_timeout(app, mode):
    daemon = app(BUILD, boot=WINTER + DASHBOARD)
    assert json.loads(daemon.get("/?timeout=0.02").text)["degraded"] is True
    daemon.open("billing")
    daemon.open("stats")


def test_the_gateway_never_sees_more_than_three_calls(app, mode):
    daemon = app(
        """
        for ($payment = 0; $payment < 60; $payment++) {
            (new PaymentService())->notifyGateway($payment);
        }
        Executors::named('pool.gateway')->awaitTermination();
        echo PaymentService::$most, ' ', PaymentService::$done;
        """,
        boot=WINTER
        + """
        #[Configuration] final class GatewayConfig {
            #[Bean(name: 'pool.gateway')] public function gatewayPool(): ExecutorService {
                return Executors::newFixedExecutor(concurrency: 3, queue: 50, onReject: RejectPolicy::CALLER_RUNS);
            }
        }
        class PaymentService {
            public static int $now = 0, $most = 0, $done = 0;
            #[Async('pool.gateway')] public function notifyGateway(int $payment): void {
                self::$most = max(self::$most, ++self::$now);
                gate('gateway');
                oxphp_sleep(0.001);
                self::$now--;
                self::$done++;
            }
        }
        """,
    )
    pending = daemon.begin("/")
    for name, value in {"queued": 50, "active": 3}.items():
        daemon.wait_for_metric(f'oxphp_executor_{name}{{pool="pool.gateway"}}', value)
    daemon.open("gateway")
    assert pending.response().text == "3 60"


def test_a_future_is_completed_by_hand(app, mode):
    daemon = app(
        """
        $future = new CompletableFuture();
        (new Bus())->subscribe('payment.confirmed', function (string $payment) use ($future) {
            $future->complete($payment);
        });
        mark('subscribed');
        echo $future->get(timeout: 30.0);
        """,
        boot=WINTER
        + """
        class Bus {
            #[Async] public function subscribe(string $event, Closure $listener): void {
                gate($event);
                $listener('paid');
            }
        }
        """,
    )
    pending = daemon.begin("/")
    daemon.reached("subscribed")
    daemon.open("payment.confirmed")
    assert pending.response().text == "paid"


def test_names_come_from_the_settings_and_from_listed_classes(app, mode):
    daemon = app(
        """
        $sms = Executors::named('pool.SMS');
        $futures = array_map(fn () => $sms->submit(fn () => 1), range(1, 4));
        echo json_encode([$sms->activeCount(), $sms->queuedCount(), $futures[3]->isCancelled(),
            Executors::named('later')->pendingCount(), Executors::named('listed')->concurrency()]);
        """,
        boot=WINTER + "spl_autoload_register(fn ($class) => require __DIR__ . \"/$class.php\");",
        files={
            "AppConfig.php": f"""<?php {WINTER.split('#[')[0]}
            #[Configuration] final class AppConfig {{
                #[Bean(name: 'listed')] public function pool() {{ return Executors::newFixedExecutor(5); }}
            }}"""
        },
        settings={
            "executors.pool.SMS": {"concurrency": 2, "queue": 1, "on_reject": "DISCARD"},
            "executors.later": {"type": "deferred"},
            "php.configurations": ["AppConfig"],
        },
    )
    assert daemon.get("/").text == "[2,1,true,0,5]"


@pytest.fixture
def check(tmp_path):
    def run(files, *arguments):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_bytes(text.encode())
        command = [TROUPE, "check", *arguments]
        options = {"capture_output": True, "text": True, "timeout": PATIENCE}
        return subprocess.run(command, cwd=tmp_path, env=environment({}), **options)

    return run


WRONG = {
    "function a() {}": "App\\S::a(): the method has no return type. Declare",
    "function b(): ?C\\Future {}": 'the return type is "?C\\Future"',
    "function c(): Future {}": 'the return type is "App\\Future"',
    "function d(): int|string {}": "the return type is not a single named type",
    "function e(): array {}": 'the return type is "array"',
    "function f(): static {}": 'the return type is "static"',
    "function g(&$x): void {}": "parameter $x is passed by reference",
    "abstract function h(): void;": "the method is abstract",
    "function &i(): C\\Future {}": "the method returns by reference",
    "#[C\\Async] function j(): void {}": "#[Async] is repeated",
    "public $k;": "it is not on a method",
}


def test_check_lists_every_wrong_signature_and_runs_nothing(check, tmp_path):
    head = "<?php namespace App; use Troupe\\Concurrent as C; touch('ran'); abstract class S {"
    source = "\r\n".join([head, *(f"#[c\\ASYNC] {member}" for member in WRONG), "}"])
    result = check({"src/deep/S.PHP": source, "src/z.php": "<?php\n#[Async] class {"}, "src")
    *faults, syntax, total = result.stdout.splitlines()
    assert len(faults) == len(WRONG)
    for line, (fault, expected) in enumerate(zip(faults, WRONG.values()), 2):
        assert fault.startswith(f"src/deep/S.PHP:{line}: ") and expected in fault
    assert syntax.startswith("src/z.php:2: syntax error")
    assert (total, result.returncode) == (f"Files: 2. Faults: {len(WRONG) + 1}.", 1)
    assert not (tmp_path / "ran").exists()


def test_check_passes_right_signatures_and_other_attributes_of_that_name(check):
    source = r"""<?php
    namespace A { use Troupe\Concurrent\Async; class S { #[Async] function f(): VOID {} } }
    namespace B { use function Troupe\Concurrent\Async; class S { #[Async] function f() {} } }
    """
    result = check({"a.php": source}, "a.php")
    assert (result.stdout, result.returncode) == ("Files: 1. Faults: 0.\n", 0)


@pytest.mark.parametrize("path, cause", [("gone", "cannot read gone"), ("src", "no .php file")])
def test_check_refuses_a_path_with_no_code(check, path, cause):
    result = check({"src/notes.txt": ""}, path)
    assert result.returncode == 1 and cause in result.stderr


SITE = "http: {document_root: .}\nexecutors:\n"


def test_check_prints_executors_that_mean_the_same(check):
    first = check({"a.yaml": SITE + "  a.b: {concurrency: 3}\n  c: {type: thread}\n"}, "-c", "a.yaml")
    assert "  a.b:\n    type: fixed\n    concurrency: 3\n    queue: 0\n" in first.stdout
    assert check({"b.yaml": first.stdout}, "-c", "b.yaml").stdout == first.stdout


@pytest.mark.parametrize(
    "entry, error",
    [
        ("a: {queue: 1}", "a.yaml:3: executors.a.concurrency: expected a number from 1"),
        ("a: {type: thread, queue: 1}", "executors.a.queue: only a fixed executor has this key"),
        ("a: {concurency: 1}", 'did you mean "executors.a.concurrency"?'),
        ("a: {type: thread}\n  a: {type: thread}", "already set on line 3"),
    ],
)
def test_a_wrong_executor_setting_is_named(check, entry, error):
    result = check({"a.yaml": f"{SITE}  {entry}\n"}, "-c", "a.yaml")
    assert result.returncode == 1 and error in result.stderr
