"""The packages in adapters/, through Composer. test_symfony_runtime.py serves troupe/symfony."""

import json
import shutil
import subprocess

import pytest
from harness import apps
from harness.composer import ADAPTERS, Project
from harness.program import TROUPE

MANIFESTS = [ADAPTERS / "composer.json", *sorted(ADAPTERS.glob("packages/*/composer.json"))]
WHERE = "oxphp_worker(fn () => print (new ReflectionClass(Troupe\\Adapters\\Symfony::class))->getFileName());"


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path / "project")


@pytest.fixture
def start(project, serve):
    def start(script):
        (project.home / "public").mkdir(exist_ok=True)
        (project.home / "public/composed.php").write_text(f"<?php require __DIR__ . '/../vendor/autoload.php'; {script}")
        settings = {"http.document_root": str(project.home / "public"), "php.entry": "composed.php", "php.worker_mode": True}
        # The Laravel application requires the autoload.php of that directory.
        return serve(settings=settings, ini=apps.INI, env={"ADAPTERS": project.home / "vendor"})

    return start


@pytest.mark.parametrize("manifest", MANIFESTS, ids=lambda path: path.parent.name)
def test_a_package_is_valid_and_has_troupes_version(project, manifest):
    # That one check is advice for Packagist, which reads versions from tags. A directory has none.
    project.run("validate", "--strict", "--no-check-version", manifest)
    assert json.loads(manifest.read_text())["version"] in subprocess.check_output([TROUPE, "--version"], text=True).split()


def test_the_adapters_install_alone(project, start):
    project.run("config", "repositories.troupe", "path", ADAPTERS)
    project.run("require", "troupe/adapters:@dev")
    assert start(WHERE).get().text == f"{ADAPTERS}/src/Symfony.php"


def test_a_copy_in_the_project_is_installed_from_the_lock_file_elsewhere(project, start, tmp_path):
    shutil.copytree(ADAPTERS, project.home / "troupe")
    project.offer("laravel/framework", "8.83.26")
    project.add_repositories("troupe")
    project.run("require", "troupe/laravel:*")
    shutil.rmtree(project.home / "vendor")
    project.home = project.home.rename(tmp_path / "elsewhere")
    project.run("install", "--no-dev", "--classmap-authoritative")
    assert start(WHERE).get().text == f"{project.home}/troupe/src/Symfony.php"


def test_laravel_is_served_and_finds_the_queue_driver(project, start):
    apps.copy_laravel(project.home)
    project.offer("laravel/framework", "8.83.26")
    project.require("troupe/laravel")
    site = start("Troupe\\Adapters\\Laravel::serve(require __DIR__ . '/../bootstrap/app.php');")
    assert site.get("/me?q=a").json() == {"user": None, "note": None, "query": "a"}
    assert "LaravelQueue" in (project.home / "bootstrap/cache/packages.php").read_text()


def test_a_psr15_handler_is_served(project, start):
    project.offer("psr/http-message", "1.0.1", "require 'GuzzleHttp/Psr7/autoload.php';")
    project.offer("psr/http-server-handler", "1.0.2", f"require '{apps.APPS}/psr15/stand_ins.php';")
    project.require("troupe/psr-15")
    site = start(f"""
        require '{apps.APPS}/psr15/classes.php';
        $factory = new GuzzleHttp\\Psr7\\HttpFactory();
        Troupe\\Adapters\\Psr15::serve(new App\\Handler($factory, $factory), GuzzleHttp\\Psr7\\ServerRequest::fromGlobals(...));
    """)
    assert site.get("/a?b=c").json()["uri"] == "http://localhost/a?b=c"


@pytest.mark.parametrize(("package", "version"), [("symfony", "5.3.16"), ("laravel", "7.30.0")])
def test_a_framework_that_is_too_old_is_refused(project, package, version):
    for name in ("symfony/framework-bundle", "symfony/runtime", "laravel/framework"):
        project.offer(name, version)
    project.add_repositories()
    ran = project.attempt("require", f"troupe/{package}:*")
    assert ran.returncode == 2 and "does not match the constraint" in ran.stdout, ran.stdout
