"""Applications as their developers have them, and `troupe serve` as they would type it."""

import shutil
import subprocess

from harness.apps import APPS
from harness.daemon import Daemon
from harness.program import PATIENCE, TROUPE, environment


def troupe(*words, cwd, env=None, **options):
    """Runs a command to its end."""
    ports = {"LISTEN_ADDR": "127.0.0.1:0", "INTERNAL_ADDR": "127.0.0.1:0"}
    variables = environment(ports | (env or {}))
    return subprocess.run([TROUPE, *words], cwd=cwd, env=variables, capture_output=True, text=True, timeout=3 * PATIENCE, **options)


def copy_skeleton(target, *names):
    """Each folder of tests/apps goes over those before it."""
    for name in names:
        shutil.copytree(APPS / name, target, dirs_exist_ok=True)
    return target


def write_files(top, files):
    for name, text in files.items():
        (top / name).parent.mkdir(parents=True, exist_ok=True)
        (top / name).write_text(text)
    return top


def contents(top):
    return {str(each.relative_to(top)): each.is_file() and each.read_bytes() for each in top.rglob("*")}


class TypedDaemon(Daemon):
    """`troupe serve WORDS` in `cwd`, with no settings from the harness but its ports."""

    def __init__(self, home, words, cwd, env):
        super().__init__(home, env=env, config="none")
        self.words, self.cwd = words, cwd

    def launch(self, wrapper=()):
        with self._log.open("wb") as log:
            command = [*wrapper, self.program, "serve", *self.words]
            self.process = subprocess.Popen(command, cwd=self.cwd, env=environment(self.env), stdin=subprocess.DEVNULL, stdout=log, stderr=log)
