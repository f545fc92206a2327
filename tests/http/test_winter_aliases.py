"""Winter's names mean Troupe's classes, unless the application ships Winter's own."""

import getpass

import pytest

# A stand-in for Winter, with a class for each way in which PHP binds one.
NAMESPACE = r"<?php namespace Flytachi\Winter\Kernel\Concurrent"
WINTER = {
    "winter/Concurrent/Future.php": NAMESPACE + "; interface Future { function get(); }",
    "winter/Concurrent/CompletableFuture.php": NAMESPACE + """;
        final class CompletableFuture implements Future {
            function __construct(private $value) {}
            function get() { return $this->value; }
        }""",
    "winter/Concurrent/Executors.php": NAMESPACE + "; class Executors { static function common() { return 'own'; } }",
    "winter/Concurrent/TimeoutException.php": NAMESPACE + r"; class TimeoutException extends \LogicException {}",
    "winter/Concurrent/RejectPolicy.php": NAMESPACE + "; enum RejectPolicy { case OWN; }",
    "winter/Concurrent/Async/Async.php": NAMESPACE + r"\Async; #[\Attribute] class Async { public $own = true; }",
    "winter/Kernel.php": r"<?php namespace Flytachi\Winter\Kernel; class Kernel {}",
}
USES = r"""
use Flytachi\Winter\Kernel\Concurrent\{CompletableFuture, Executors, Future, RejectPolicy, TimeoutException};
use Flytachi\Winter\Kernel\Concurrent\Async\Async;
"""
SERVICE = f"""<?php {USES}
class Service {{
    public $calls = 0;
    #[Async] function count(): void {{ $this->calls++; }}
    static function value(Future $future) {{ return $future->get(); }}
    static function whose() {{ return is_string(Executors::common()) ? 'own' : 'Troupe'; }}
    static function ranAtOnce() {{ ($service = new self())->count(); return $service->calls === 1; }}
    static function describe() {{
        try {{
            throw new TimeoutException();
        }} catch (LogicException) {{
            $mark = (new ReflectionMethod(self::class, 'count'))->getAttributes()[0]->newInstance();
            $future = new CompletableFuture(7);
            return [self::whose(), self::value($future), RejectPolicy::OWN->name, $mark->own, self::ranAtOnce()];
        }}
    }}
}}"""
OWN = ["own", 7, "OWN", True, True]

FIND = r"$file = __DIR__ . '/winter/' . strtr(substr($class, 23), '\\', '/') . '.php';"
LOADERS = {
    "autoloaded": f"spl_autoload_register(function ($class) {{ {FIND} is_file($file) && require $file; }});",
    "required": "".join(f"require __DIR__ . '/{name}';" for name in WINTER),
    "required_with_no_early_binding": "".join(
        f"require __DIR__ . '/{name}';" for name in sorted(WINTER, key=lambda name: "RejectPolicy" not in name)
    ),
    "configured_late": rf"""
        class Loader {{
            static $ready = false;
            static function load($class) {{ {FIND} self::$ready && is_file($file) && require $file; }}
        }}
        spl_autoload_register('Loader::load');
        Loader::$ready = true;
        new Flytachi\Winter\Kernel\Kernel();""",
}
FILES = WINTER | {"Service.php": SERVICE}
REQUIRE_SERVICE = "require __DIR__ . '/Service.php';"


@pytest.mark.parametrize("loader", LOADERS)
def test_an_application_gets_its_own_winter(app, mode, engine, loader):
    daemon = app(
        "echo json_encode([Service::describe(), oxphp_async_await(oxphp_async(fn () => Service::describe()))]);",
        boot=LOADERS[loader] + REQUIRE_SERVICE,
        files=FILES,
        settings={"async.workers": 1},
    )
    for _ in range(3):
        assert daemon.get("/").json() == [OWN, OWN]


def test_a_task_may_be_the_first_to_use_it(app, mode, engine):
    task = "function () { require_once __DIR__ . '/Service.php'; return Service::describe(); }"
    daemon = app(
        f"echo json_encode(oxphp_async_await(oxphp_async({task})));",
        boot=LOADERS["autoloaded"],
        files=FILES,
        settings={"async.workers": 1},
    )
    for _ in range(3):
        assert daemon.get("/").json() == OWN


@pytest.mark.parametrize("order", [["own", "Troupe"], ["Troupe", "own"]], ids="-".join)
def test_applications_with_and_without_winter_share_threads_and_code(serve, engine, order):
    answer = """
        $both = fn () => [Service::whose(), Service::ranAtOnce()];
        echo json_encode([$both(), oxphp_async_await(oxphp_async($both))]);"""
    pages = {
        "own.php": f"<?php {REQUIRE_SERVICE} {LOADERS['required']} {answer}",
        "Troupe.php": f"<?php {REQUIRE_SERVICE} {answer}",
    }
    daemon = serve(FILES | pages, settings={"async.workers": 1})
    for whose in order * 2:
        assert daemon.get(f"/{whose}.php").json() == [[whose, whose == "own"]] * 2


def test_winter_judges_the_signatures_under_its_own_attribute(app, mode):
    loose = f"<?php {USES} class Loose {{ #[Async] function run() {{ return 'ran'; }} }}"
    daemon = app(
        "echo (new Loose())->run();",
        boot=USES + LOADERS["autoloaded"] + "require __DIR__ . '/Loose.php';",
        files=FILES | {"Loose.php": loose},
    )
    assert daemon.get("/").text == "ran"


def test_code_that_was_compiled_ahead_gets_its_own_winter(serve):
    pages = {
        "warm.php": "<?php echo json_encode(opcache_compile_file(__DIR__ . '/Service.php'));",
        "index.php": f"<?php {LOADERS['autoloaded']} {REQUIRE_SERVICE} echo json_encode(Service::describe());",
    }
    daemon = serve(FILES | pages)
    assert daemon.get("/warm.php").json() is True
    assert daemon.get("/").json() == OWN


@pytest.mark.parametrize(
    "lacking",
    ["", "require '/nowhere.php';", "include '/nowhere.php';", "throw new Exception($class);", "exit('no such class');"],
)
def test_an_application_without_winter_has_the_aliases_from_the_start(app, mode, engine, lacking):
    daemon = app(
        r"""
        $future = new Troupe\Concurrent\CompletableFuture();
        try {
            (fn (Future $typed) => $typed->get(0.001))($future);
        } catch (TimeoutException) {
            echo json_encode([$future instanceof CompletableFuture, $GLOBALS['error']]);
        }""",
        boot=USES + f"spl_autoload_register(function ($class) {{ {lacking} }}); $error = error_get_last();",
    )
    for _ in range(2):
        assert daemon.get("/").json() == [True, None]


@pytest.mark.parametrize("whose", ["own", "Troupe"])
def test_preloaded_code(serve, tmp_path, whose):
    for name, text in FILES.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    preload = tmp_path / "preload.php"
    preload.write_text(f"<?php {REQUIRE_SERVICE} {LOADERS['required'] if whose == 'own' else ''}")
    daemon = serve(
        {"index.php": "<?php echo json_encode([Service::whose(), Service::ranAtOnce()]);"},
        ini={"opcache.preload": str(preload), "opcache.preload_user": getpass.getuser()},
    )
    for _ in range(2):
        assert daemon.get("/").json() == [whose, whose == "own"]
