"""What a newcomer does with the package, the archive and the image. run.sh prepares these, and names them:

PACKAGE_ROOT  a new Debian 12 with the package, and nothing else
CLEAN_ROOT    a new Debian 12
ARCHIVE       the result of `make dist`
"""

import json
import os
import re
import shutil
import socket
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest

from harness import apps
from harness.program import PATIENCE, PROJECT, wait_until
from harness.projects import copy_skeleton

CLEAN_ROOT, ARCHIVE = Path(os.environ["CLEAN_ROOT"]), Path(os.environ["ARCHIVE"])
EXTENSIONS = "bz2 calendar ftp gettext gmp igbinary ldap pgsql soap xsl".split()


def output_of(*command):
    return subprocess.check_output(command, text=True, stdin=subprocess.DEVNULL).strip()


class Machine:
    """Each command runs as `nobody`. Debian's PHP libraries take the place of Composer's."""

    def __init__(self, root, programs):
        self._enter = ["systemd-nspawn", "--quiet", f"--directory={root}", "--register=no", "--keep-unit", "--console=pipe"]
        self._enter += ["--user=nobody", "--kill-signal=SIGTERM", "--bind-ro=/usr/share/php", f"--setenv=PATH={programs}:/usr/bin:/bin"]

    def run(self, line):
        return output_of(*self._enter, "sh", "-c", line)

    @contextmanager
    def serving(self, project, *options, below="."):
        subprocess.run(["chown", "-R", "nobody", project], check=True)
        options = [f"--bind={project}:/srv/site", f"--chdir=/srv/site/{below}", "--setenv=LISTEN_ADDR=127.0.0.1:0", *options]
        log = project.with_name("log")
        with log.open("wb") as stream:
            command = [*self._enter, *options, "--setenv=INTERNAL_ADDR=127.0.0.1:0", "sh", "-c", "troupe init && exec troupe serve"]
            process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=stream, stderr=stream)
        try:
            found = wait_until(lambda: re.search(r"listening on http://([\d.]+):(\d+)\D", log.read_text()), "the daemon")
            yield apps.Browser((found[1], int(found[2])))
        finally:
            process.terminate()
            status = process.wait(PATIENCE)
            print(log.read_text())
        assert status == 0


@pytest.fixture(scope="module", params=["package", "archive"])
def machine(request, tmp_path_factory):
    if request.param == "package":
        yield Machine(os.environ["PACKAGE_ROOT"], "/usr/bin")
        return
    root = tmp_path_factory.mktemp("archive") / "root"
    subprocess.run(["cp", "-a", CLEAN_ROOT, root], check=True)
    subprocess.run(["tar", "-xf", ARCHIVE, "-C", root / "mnt"], check=True)
    (root / "mnt/troupe").rename(root / "mnt/moved here")
    yield Machine(root, "/mnt/moved here/bin")
    shutil.rmtree(root)


@pytest.fixture
def project(tmp_path):
    (path := tmp_path / "project").mkdir()
    return path


def test_it_needs_no_compiler_and_no_other_php(machine):
    found = machine.run("for name in cc gcc php troupe; do command -v $name; done")
    assert [Path(each).name for each in found.splitlines()] == ["troupe"]
    loading = " ".join(f"-d extension={name}" for name in EXTENSIONS)
    loaded = machine.run(f"troupe php {loading} -d zend_extension=xdebug -m").lower().split()
    assert {*EXTENSIONS, "xdebug"} <= set(loaded)


def test_a_plain_site(machine, project):
    with machine.serving(copy_skeleton(project, "plain_skeleton")) as browser:
        assert [browser.get(path).text for path in ("/", "/about.php")] == ["Welcome to Playbill on PHP\n", "About us"]
        assert [browser.get(path).status for path in ("/.env", "/troupe.yaml")] == [404, 404]


@pytest.mark.parametrize("framework", ["laravel", "symfony"])
def test_a_framework(machine, project, framework):
    with machine.serving(copy_skeleton(project, f"{framework}_skeleton")) as browser:
        assert browser.get("/").text == f"Welcome to Playbill on {framework.title()}\n"
        assert [browser.get("/visits").text for _ in range(2)] == ["1", "2"]
        assert browser.get("/about").json()["adapter"] is True


def test_wordpress(machine, project, mariadb):
    root = apps.copy_wordpress(project, mariadb)
    (project / "database-socket").write_text("/run/database")
    with machine.serving(project, f"--bind={mariadb.socket}:/run/database", below=root.name) as browser:
        apps.install_wordpress(browser)
        assert "Hello world!" in browser.get("/").text
        browser.get("/wp-login.php")
        assert browser.submit("/wp-login.php", apps.ADMIN).status == 302
        assert "Dashboard" in browser.get("/wp-admin/").text


@pytest.fixture
def podman(tmp_path):
    """It has the image `troupe`, in a store of its own. Debian's base image is made here, not pulled."""
    store = [f"--root={tmp_path}/store", f"--runroot={tmp_path}/run", "--storage-driver=vfs"]

    def buildah(*words):
        return output_of("buildah", *store, *words)

    def podman(*words):
        return output_of("podman", *store, "--runtime=runc", "--cgroup-manager=cgroupfs", "--events-backend=none", *words)

    base = buildah("from", "scratch")
    buildah("add", base, CLEAN_ROOT, "/")
    buildah("commit", "--rm", base, "localhost/debian")
    options = ["--runtime=runc", "--format=docker", "--network=host", "--build-arg=BASE=localhost/debian", "--tag=troupe"]
    buildah("build", *options, f"--file={PROJECT}/Containerfile", ARCHIVE.parent)
    yield podman
    podman("rm", "--all", "--force", "--time=0")
    shutil.rmtree(tmp_path / "store")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


def test_the_image(podman, project):
    port = free_port()
    addresses = [f"--env=LISTEN_ADDR=127.0.0.1:{port}", f"--env=INTERNAL_ADDR=127.0.0.1:{free_port()}"]
    volume = f"--volume={copy_skeleton(project, 'plain_skeleton')}:/app:ro"
    podman("run", "--detach", "--name=site", "--network=host", "--ulimit=nofile=4096", "--ulimit=nproc=4096", volume, *addresses, "localhost/troupe")

    def is_healthy():
        try:
            return podman("healthcheck", "run", "site") == ""
        except subprocess.CalledProcessError:
            return False

    wait_until(is_healthy, "the health check")
    assert apps.Browser(("127.0.0.1", port)).get("/").text == "Welcome to Playbill on PHP\n"
    first = podman("exec", "site", "cat", "/proc/1/status")
    assert re.search(r"^Name:\ttroupe\n.*^Uid:\t10001\t", first, re.MULTILINE | re.DOTALL)

    [check] = json.loads(podman("inspect", "--format=json", "site"))
    with pytest.raises(subprocess.CalledProcessError):
        podman("exec", f"--env=INTERNAL_ADDR=127.0.0.1:{free_port()}", "site", *check["Config"]["Healthcheck"]["Test"][1:])

    podman("stop", "site")
    assert podman("inspect", "--format={{.State.ExitCode}}", "site") == "0"
