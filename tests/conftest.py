"""Fixtures for the black-box tests, and the hook that collects .phpt files."""

import subprocess

import pytest

pytest.register_assert_rewrite("harness")

from harness.collector import running_collector  # noqa: E402
from harness.daemon import CLIENTS, Daemon  # noqa: E402
from harness.jobs import LIBRARY, JobHost, RedisStore, SqliteStore, php  # noqa: E402
from harness.mariadb import running_mariadb  # noqa: E402
from harness.phpt import PhptFile  # noqa: E402
from harness.postgres import running_postgres  # noqa: E402
from harness.program import ENGINES, PROJECT, php_prefix  # noqa: E402
from harness.redis import running_redis  # noqa: E402
from harness.tls import Certificate  # noqa: E402
from harness.upstream import running_upstream


def pytest_collect_file(parent, file_path):
    if file_path.suffix == ".phpt":
        return PhptFile.from_parent(parent, path=file_path)
    return None


def pytest_configure(config):
    config.addinivalue_line("markers", "http_versions(*versions): those that a daemon's requests speak, or else all")


def pytest_generate_tests(metafunc):
    marker = metafunc.definition.get_closest_marker("http_versions")
    if marker and "http_version" in metafunc.fixturenames:
        metafunc.parametrize("http_version", marker.args or list(CLIENTS), ids="http{}".format)


@pytest.fixture
def http_version():
    """`serve` follows it. The nearest `http_versions` marker runs the test with others."""
    return "1.1"


@pytest.fixture(params=ENGINES)
def engine(request):
    """Asking for this runs the test three ways: without OPcache, with it, and with the JIT."""
    return request.param


@pytest.fixture(params=["classic", "worker"])
def mode(request):
    """Asking for this runs the test in both modes; `app` follows it."""
    return request.param


@pytest.fixture
def frees_at_once(monkeypatch):
    """For a test that measures memory. AddressSanitizer would hold on to all that is freed."""
    monkeypatch.setenv("ASAN_OPTIONS", "quarantine_size_mb=0:allocator_release_to_os_interval_ms=100")


@pytest.fixture
def no_leak_check(monkeypatch):
    """LeakSanitizer cannot run under strace. And after a fatal error, PHP never unwinds a library
    that was calling back, or a suspended Fiber, so what their C frames own is lost. So is what a
    library allocates as it loads, once ImageMagick has unloaded it."""
    monkeypatch.setenv("ASAN_OPTIONS", "detect_leaks=0")


@pytest.fixture(scope="session")
def certificate(tmp_path_factory):
    return Certificate(tmp_path_factory.mktemp("tls"))


@pytest.fixture(scope="session")
def faulty(tmp_path_factory):
    """The ini settings that load harness/faulty.c."""
    built = tmp_path_factory.mktemp("extension") / "faulty.so"
    includes = subprocess.check_output([php_prefix() / "bin/php-config", "--includes"], text=True).split()
    subprocess.run(["cc", "-D_GNU_SOURCE", "-shared", "-fPIC", *includes, PROJECT / "tests/harness/faulty.c", "-o", built], check=True)
    return {"extension": str(built)}


@pytest.fixture
def serve(request, tmp_path_factory, http_version):
    """Starts a daemon, with the arguments of `Daemon`. It must exit with status 0 after the test.

    With `started=False`, the test starts it.
    """
    daemons = []

    def start(files=None, *, ini=None, started=True, **options):
        chosen = request.getfixturevalue("engine") if "engine" in request.fixturenames else "opcache"
        home = tmp_path_factory.mktemp("troupe")
        daemon = Daemon(home, files, ini={**ENGINES[chosen], **(ini or {})}, http_version=http_version, **options)
        daemons.append(daemon)
        if started:
            daemon.start()
        return daemon

    yield start
    statuses = [daemon.stop() for daemon in daemons]
    for daemon in daemons:
        print(daemon.log())
    assert statuses == [0] * len(daemons), "the daemon did not exit cleanly"


@pytest.fixture
def app(request, serve):
    """Starts a daemon that runs `code` for every request, and `boot` before it.

    The mode is `worker`, unless the test asks for the `mode` fixture or passes one.
    """

    def start(code, *, boot="", mode=None, files=None, settings=None, **options):
        if mode is None:
            mode = request.getfixturevalue("mode") if "mode" in request.fixturenames else "worker"
        handler = f"function () {{\n{code}\n}}"
        run = f"oxphp_worker({handler});" if mode == "worker" else f"({handler})();"
        script = f"<?php\nrequire getenv('GATES_PHP');\n{boot}\n{run}\n"
        return serve(
            {"index.php": script, **(files or {})},
            settings={
                "php.entry": "index.php",
                "php.worker_mode": mode == "worker",
                **(settings or {}),
            },
            **options,
        )

    return start


@pytest.fixture
def upstream():
    with running_upstream() as server:
        yield server


@pytest.fixture
def collector():
    with running_collector() as server:
        yield server


@pytest.fixture
def traced(collector, app):
    """As `app`, for a daemon that exports to `collector`."""
    return lambda code="", settings=None, **options: app(code, settings=collector.settings | (settings or {}), **options)


@pytest.fixture(scope="session")
def mariadb():
    """One server for the whole run, so each test makes a database of its own."""
    with running_mariadb() as server:
        yield server


@pytest.fixture(scope="session")
def redis(tmp_path_factory):
    """One server for the whole run, so each test uses keys of its own."""
    with running_redis(tmp_path_factory.mktemp("redis")) as server:
        yield server


@pytest.fixture(params=["local", "redis"])
def store(request):
    """Asking for this runs the test twice. It gives the settings that say where `stored.*` is kept."""
    return request.getfixturevalue("redis").store() if request.param == "redis" else {}


@pytest.fixture(params=["sqlite", "redis"])
def job_store(request, tmp_path):
    """Asking for this runs the test twice; `job_host` follows it."""
    return RedisStore(request.getfixturevalue("redis")) if request.param == "redis" else SqliteStore(tmp_path / "state")


@pytest.fixture
def job_host(request, app, tmp_path):
    """Starts a `JobHost`, whose requests and jobs have harness/jobs.php and `code`."""
    notes = tmp_path / "notes"
    notes.touch()

    def start(settings=None, *, code="", files=None, **options):
        store = request.getfixturevalue("job_store").settings if "job_store" in request.fixturenames else {}
        daemon = app(
            "evaluate();",
            boot="require __DIR__ . '/boot.php';",
            files={"boot.php": f"<?php require {php(str(LIBRARY))};\n{code}", **(files or {})},
            settings={"async.bootstrap": "public/boot.php", **store, **(settings or {})},
            env={"NOTES": notes},
            **options,
        )
        return JobHost(daemon)

    return start


@pytest.fixture
def idle_host(tmp_path_factory):
    """Makes a `JobHost` that is never started, for its commands."""
    return lambda settings=None, files=None: JobHost(Daemon(tmp_path_factory.mktemp("troupe"), files, settings=settings))


@pytest.fixture(scope="session")
def postgres():
    """One server for the whole run, so each test makes tables of its own."""
    with running_postgres() as server:
        yield server
