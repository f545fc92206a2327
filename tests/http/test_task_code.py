"""The application's code as tasks see it. tests/php/transfer has the cases that fit in one script."""

import getpass
import os
import time

import pytest

ONE_THREAD = {"async.workers": 1}
SEES_EDITS = {"opcache.revalidate_freq": 0}
SHOW = r"""
function show(Closure $task) {
    try {
        echo json_encode(oxphp_async_await(oxphp_async($task)));
    } catch (OxPHP\Async\AsyncException $failure) {
        echo $failure->getMessage();
    }
}
"""
# Counts the tasks that this async thread has run.
COUNT = "$GLOBALS['tasks'] = ($GLOBALS['tasks'] ?? 0) + 1"

VENDOR = {
    "vendor/autoload.php": """<?php
        require_once __DIR__ . '/composer/autoload_real.php';
        return ComposerAutoloaderInit5f::getLoader();
        """,
    "vendor/composer/autoload_real.php": r"""<?php
        class ComposerAutoloaderInit5f {
            private static $loader;
            static function loadOwn($class) { require __DIR__ . '/ClassLoader.php'; }
            static function getLoader() {
                if (self::$loader) return self::$loader;
                spl_autoload_register([self::class, 'loadOwn'], true, true);
                self::$loader = new Composer\Autoload\ClassLoader(__DIR__ . '/../../src');
                spl_autoload_unregister([self::class, 'loadOwn']);
                spl_autoload_register([self::$loader, 'loadClass'], true, true);
                foreach (['helpers', 'polyfill'] as $name) require __DIR__ . "/../acme/$name.php";
                return self::$loader;
            }
        }
        """,
    "vendor/composer/ClassLoader.php": r"""<?php
        namespace Composer\Autoload;
        class ClassLoader {
            function __construct(private string $root) {}
            function loadClass($class) {
                $file = $this->root . '/' . strtr($class, '\\', '/') . '.php';
                if (is_file($file)) include $file;
            }
        }
        """,
    "vendor/acme/helpers.php": """<?php
        const GREETING = 'hello';
        function greet($name) { return GREETING . " $name"; }
        $GLOBALS['helpers'] = 'set up';
        """,
    "vendor/acme/polyfill.php": "<?php if (PHP_VERSION_ID > 0) { function filled() { return 1; } }",
    "src/App/Loaded.php": "<?php namespace App; class Loaded { const NAME = 'loaded'; }",
    "src/App/Fresh.php": "<?php namespace App; class Fresh extends Loaded { const OWN = 'v1'; }",
}


def edit(daemon, name, content):
    """OPcache compares whole seconds, and does not cache a file from the last two."""
    earlier = min((daemon.root / name).stat().st_mtime, time.time()) - 10
    os.utime(daemon.write(name, content), (earlier, earlier))


@pytest.fixture
def scripts(serve):
    """A classic site of several scripts, each of which may call show()."""

    def start(files, settings=None):
        prelude = "<?php require __DIR__ . '/show.php';\n"
        files = {name: prelude + code if "<?php" not in code else code for name, code in files.items()}
        return serve(
            {"show.php": "<?php" + SHOW, **files},
            settings=ONE_THREAD | (settings or {}),
            ini=SEES_EDITS,
        )

    return start


def test_a_task_renders_twig_with_no_set_up(app, mode, engine):
    daemon = app(
        r"""
        $render = fn ($name) => (new Twig\Environment(new Twig\Loader\ArrayLoader(
            ['page' => 'Hello {{ name|upper }} {{ [1, 2]|join("&") }}']
        )))->render('page', ['name' => $name]);
        if (isset($_GET['here'])) $render('request');
        echo oxphp_async_await(oxphp_async($render, 'task'));
        """,
        boot="require '/usr/share/php/Twig/autoload.php';",
        settings={"async.workers": 2},
    )
    for path in ["/", "/", "/?here", "/?here", "/"]:
        assert daemon.get(path).text == "Hello TASK 1&amp;2"


def test_a_task_gets_composer_classes_that_nobody_has_loaded(app, mode, engine):
    daemon = app(
        r"""
        new App\Loaded();
        show(fn () => [App\Fresh::OWN, App\Fresh::NAME, greet('you'), filled(), $GLOBALS['helpers']]);
        """,
        boot=SHOW + "require __DIR__ . '/vendor/autoload.php';",
        files=VENDOR,
        settings=ONE_THREAD,
    )
    for _ in range(3):
        assert daemon.get("/").text == '["v1","loaded","hello you",1,"set up"]'
    assert "already defined" not in daemon.log()


def test_an_edit_between_requests_reaches_the_task(scripts, engine):
    library = "<?php function f() {{ return {0}; }} class C {{ const N = {0}; }}"
    page = "require 'library.php'; show(fn () => [f(), C::N, {0}]);"
    daemon = scripts({"library.php": library.format(1), "page.php": page.format(1)})
    assert daemon.get("/page.php").json() == [1, 1, 1]
    edit(daemon, "library.php", library.format(2))
    assert daemon.get("/page.php").json() == [2, 2, 1]
    edit(daemon, "page.php", "<?php require 'show.php';" + page.format(3))
    assert daemon.get("/page.php").json() == [2, 2, 3]


def test_other_symbols_at_the_same_addresses_after_a_reset_reach_the_task(scripts):
    library = "<?php function f{0}() {{ return {0}; }} class C{0} {{ const N = {0}; }}"
    page = """require 'library.php';
        $n = $_GET['n'];
        show(fn () => ["f$n"(), constant("C$n::N")]);
        if (isset($_GET['reset'])) opcache_reset();"""
    restarts = "echo opcache_get_status(false)['opcache_statistics']['manual_restarts'];"
    files = {"library.php": "<?php", "page.php": page, "restarts.php": restarts}
    daemon = scripts(files, {"php.workers": 1})
    for name in [*files, "show.php"]:
        edit(daemon, name, (daemon.root / name).read_text())
    for n in range(3):
        edit(daemon, "library.php", library.format(n))
        daemon.wait_until(lambda n=n: daemon.get("/restarts.php").json() == n, "a restart")
        for query in ["", "", "&reset"]:
            assert daemon.get(f"/page.php?n={n}{query}").json() == [n, n]


def test_an_edit_to_a_class_that_only_tasks_load_reaches_them(scripts, engine):
    daemon = scripts(
        VENDOR | {"page.php": r"require 'vendor/autoload.php'; show(fn () => App\Fresh::OWN);"}
    )
    assert daemon.get("/page.php").json() == "v1"
    edit(daemon, "src/App/Fresh.php", VENDOR["src/App/Fresh.php"].replace("v1", "v2"))
    assert daemon.get("/page.php").json() == "v2"


def test_a_worker_keeps_its_own_version_after_a_deploy(app, engine):
    library = "<?php function f() {{ return {0}; }} class C {{ const N = {0}; }}"
    daemon = app(
        "isset($_GET['task']) ? show(fn () => [f(), C::N]) : print(f());",
        boot=SHOW + "require __DIR__ . '/library.php';",
        files={"library.php": library.format(1)},
        settings=ONE_THREAD,
        ini=SEES_EDITS,
    )
    assert daemon.get("/").text == "1"
    edit(daemon, "library.php", library.format(2))
    (daemon.root / "index.php").write_text("<?php syntax error")
    assert daemon.get("/?task").json() == [1, 1]


@pytest.mark.parametrize(
    "code",
    [
        "function name() { return 'WHO'; } show(fn () => name());",
        "class Name { const IS = 'WHO'; } show(fn () => Name::IS);",
        "const NAME = 'WHO'; show(fn () => NAME);",
        "spl_autoload_register(fn () => require 'WHO.inc'); show(fn () => Name::IS);",
    ],
    ids=["function", "class", "constant", "autoloader"],
)
def test_two_scripts_declare_one_name_differently(scripts, engine, code):
    daemon = scripts(
        {f"{who}.php": code.replace("WHO", who) for who in "ab"}
        | {f"{who}.inc": f"<?php class Name {{ const IS = '{who}'; }}" for who in "ab"},
        {"php.workers": 2},
    )
    order = "abbaabab"
    assert [daemon.get(f"/{who}.php").json() for who in order] == list(order)
    assert [page.json() for page in daemon.get_all(f"/{who}.php" for who in order)] == list(order)


def test_requests_that_agree_share_a_thread(scripts, engine):
    daemon = scripts(
        {"page.php": f"define('STARTED', hrtime(true)); class C {{}} show(fn () => {COUNT});"}
    )
    assert [daemon.get("/page.php").json() for _ in range(4)] == [1, 2, 3, 4]


def test_a_constant_that_differs_is_never_another_requests(scripts, engine):
    define = "define('TENANT', $_GET['tenant']);"
    daemon = scripts(
        {"idle.php": define + "show(fn () => 0);", "read.php": define + "show(fn () => TENANT);"}
    )
    for tenant in "ab":
        assert daemon.get(f"/idle.php?tenant={tenant}").json() == 0
    assert [daemon.get(f"/read.php?tenant={tenant}").json() for tenant in "cd"] == ["c", "d"]


def test_the_bootstrap_runs_once_and_tasks_wait_for_it(app, mode, engine):
    daemon = app(
        """
        $tasks = array_map(fn () => oxphp_async(fn () => $GLOBALS['boots']), range(1, 3));
        mark('dispatched');
        echo json_encode(array_map('oxphp_async_await', $tasks));
        """,
        files={
            "boot.php": """<?php
                require getenv('GATES_PHP');
                gate('boot');
                $GLOBALS['boots'] = ($GLOBALS['boots'] ?? 0) + 1;
                """,
        },
        settings=ONE_THREAD | {"async.bootstrap": "public/boot.php"},
    )
    client = daemon.begin("/")
    daemon.reached("boot")
    daemon.reached("dispatched")
    daemon.open("boot")
    assert client.response().json() == [1, 1, 1]
    assert daemon.get("/").json() == [1, 1, 1]


@pytest.mark.parametrize(
    "bootstrap, message",
    [
        ("throw new LogicException('no database');", "[LogicException] no database"),
        ("function name() {}", "function name() is declared in"),
    ],
)
def test_a_bad_bootstrap_rejects_each_task_with_the_cause(scripts, bootstrap, message):
    daemon = scripts(
        {"boot.php": "<?php " + bootstrap, "page.php": "function name() {} show(fn () => 1);"},
        {"async.bootstrap": "public/boot.php"},
    )
    for _ in range(2):
        assert message in daemon.get("/page.php").text


def test_what_the_bootstrap_sets_lasts_for_the_thread(app, mode):
    daemon = app(
        """
        $task = function () {
            $seen = [ini_get('precision'), date_default_timezone_get(), error_reporting(), getcwd(),
                set_error_handler(null), stream_context_get_options(stream_context_get_default())];
            ini_set('precision', '3');
            date_default_timezone_set('Europe/Oslo');
            return $seen;
        };
        $tasks = [oxphp_async($task), oxphp_async($task)];
        mark('dispatched');
        echo json_encode(array_map('oxphp_async_await', $tasks));
        """,
        files={
            "boot.php": """<?php
                require getenv('GATES_PHP');
                ini_set('precision', '7');
                gate('boot');
                date_default_timezone_set('Asia/Tokyo');
                error_reporting(E_ERROR);
                chdir('/usr');
                set_error_handler('var_dump');
                stream_context_set_default(['http' => ['timeout' => 3]]);
                """,
        },
        settings=ONE_THREAD | {"async.bootstrap": "public/boot.php"},
    )
    client = daemon.begin("/")
    daemon.reached("boot")
    daemon.reached("dispatched")
    daemon.open("boot")
    expected = [["7", "Asia/Tokyo", 1, "/usr", "var_dump", {"http": {"timeout": 3}}]] * 2
    assert client.response().json() == expected
    assert daemon.get("/").json() == expected


def test_a_preloaded_closure_runs(serve, tmp_path):
    preload = tmp_path / "preload.php"
    preload.write_text("<?php class Early { static function task() { return fn () => self::class; } }")
    daemon = serve(
        {"page.php": "<?php" + SHOW + "show(Early::task());"},
        settings=ONE_THREAD,
        ini={"opcache.preload": str(preload), "opcache.preload_user": getpass.getuser()},
    )
    assert daemon.get("/page.php").json() == "Early"
