"""Troupe's commands, with a copy of its PHP that has been moved."""

import shutil
import subprocess

from harness.program import PATIENCE, TROUPE, environment, php_prefix


class MovedPhp:
    """Of the shared extensions it has OPcache and `extensions`, and a test may add to it."""

    def __init__(self, home, extensions=()):
        built = php_prefix()
        self.prefix = home / "moved $here's"
        self.php = self.prefix / "bin/php"
        (original,) = built.glob("lib/php/extensions/*")
        self.extensions = self.prefix / original.relative_to(built)
        self.extensions.mkdir(parents=True)
        for folder in ("bin", "include", "lib/php/build"):
            shutil.copytree(built / folder, self.prefix / folder, symlinks=True, ignore=shutil.ignore_patterns("PHP-Parser-*"))
        shutil.copy(built / "lib/libphp.so", self.prefix / "lib")
        for library in original.iterdir():
            if library.stem in ("opcache", *extensions):
                shutil.copy(library, self.extensions)
        self.env = {"LD_LIBRARY_PATH": self.prefix / "lib"}


def run_troupe(directory, *arguments, wrapper=(), input="", env=None):
    """Runs the program to its end. Its temporary files go in `directory`."""
    return subprocess.run(
        [*wrapper, TROUPE, *arguments],
        cwd=directory,
        env=environment({"TMPDIR": directory, **(env or {})}),
        input=input,
        capture_output=True,
        text=True,
        timeout=6 * PATIENCE,
    )
