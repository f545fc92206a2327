"""A stock public/index.php and bin/console, on the Symfony Runtime that Composer has installed."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest
from harness import apps
from harness.composer import Project
from harness.debian_php import libraries
from harness.fpm import running_fpm
from harness.program import PATIENCE, environment, php_prefix

RUNTIME = "Troupe\\Adapters\\SymfonyRuntime"
PACKAGES = ("php-symfony-framework-bundle", "php-symfony-runtime", "php-symfony-dotenv", "php-symfony-console")


@pytest.fixture(scope="module", params=apps.GENERATIONS, ids=str)
def generation(request):
    return request.param


@pytest.fixture(scope="module")
def directory(generation):
    return Path("/usr/share/php") if generation == apps.INSTALLED else libraries(generation.suite, *PACKAGES)


@pytest.fixture(scope="module")
def version(generation, directory):
    """Such as 7.4: what the suite has today."""
    kernel = (directory / "Symfony/Component/HttpKernel/Kernel.php").read_text()
    major, minor = re.search(r" VERSION = '(\d+)\.(\d+)", kernel).groups()
    assert int(major) >= generation.symfony
    return f"{major}.{minor}"


@pytest.fixture(scope="module")
def project(directory, version, tmp_path_factory):
    home = shutil.copytree(apps.APPS / "symfony_runtime", tmp_path_factory.mktemp("symfony"), dirs_exist_ok=True)
    project = Project(home, autoload={"psr-4": {"App\\": "src/"}})
    project.offer_symfony(directory, version)
    project.require("troupe/symfony")
    project.run("config", "extra.runtime.class", RUNTIME)
    project.run("dump-autoload")
    return project


@pytest.fixture
def start(project, serve):
    def start(settings=None):
        own = {"http.document_root": str(project.home / "public"), "php.entry": "index.php", "php.worker_mode": True}
        return serve(settings=own | (settings or {}), ini=apps.INI)

    return start


def visit_twice(site, path="/page"):
    """Each answer has the requests that its kernel has served, the query, and a value of `.env`."""
    return [site.get(f"{path}?q={query}").json() for query in "ab"]


def test_the_kernel_lasts_in_worker_mode(start, version):
    site = start()
    assert site.get("/failure").status == 500
    assert visit_twice(site) == [[1, "a", "hello"], [2, "b", "hello"]]
    assert site.get("/about").json() == {"version": version, "debug": False}
    assert "reloaded" in site.reload()
    assert visit_twice(site) == [[1, "a", "hello"], [2, "b", "hello"]]


def test_the_environment_may_turn_debugging_on(start):
    site = start({"php.environment": {"APP_ENV": "dev", "GREETING": "hi"}})
    assert visit_twice(site) == [[1, "a", "hi"], [2, "b", "hi"]]
    failure = site.get("/failure")
    assert failure.status == 500 and "on purpose" in failure.text
    assert site.get("/about").json()["debug"] is True


def test_each_request_has_its_own_kernel_in_classic_mode(start):
    site = start({"php.worker_mode": False})
    assert visit_twice(site) == [[1, "a", "hello"], [1, "b", "hello"]]


def test_it_runs_under_fpm(project):
    with running_fpm(project.home, workers=1, env={}) as fpm:
        assert visit_twice(fpm, "/index.php/page") == [[1, "a", "hello"], [1, "b", "hello"]]


def test_the_console_runs(project):
    def console(*arguments):
        command = [php_prefix() / "bin/php", "-n", "bin/console", *arguments]
        return subprocess.run(command, cwd=project.home, env=environment({}), capture_output=True, text=True, timeout=PATIENCE)

    assert re.search(r"failure\s+ANY.*/failure", console("debug:router", "--env=prod").stdout)
    assert console("router:match", "/nowhere").returncode == 1


def test_anything_but_a_kernel_is_refused_in_worker_mode(project, start):
    script = (project.home / "public/index.php").read_text()
    entry = project.home / "public/changing.php"
    entry.write_text(script)
    site = start({"php.entry": entry.name})
    entry.write_text(script.partition("return")[0] + "return fn () => new Symfony\\Component\\HttpFoundation\\Response();")
    assert site.run_reload()[0] == 1
    site.wait_for_log(r"changing.php must return a \S+Kernel, not \S+Response")
