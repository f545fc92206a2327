"""A real PostgreSQL in a directory of its own, on loopback. `postgres` has no password."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from harness.program import wait_until

PROGRAMS = Path("/usr/lib/postgresql/15/bin")


@dataclass
class Postgres:
    port: int

    def _run(self, sql):
        options = ["-XqAt", "--host=127.0.0.1", f"--port={self.port}", "--username=postgres"]
        command = [PROGRAMS / "psql", *options, "--set=ON_ERROR_STOP=1"]
        return subprocess.run(command, input=sql, capture_output=True, text=True)

    def query(self, sql):
        """The rows, as lists of text."""
        ran = self._run(sql)
        assert ran.returncode == 0, ran.stderr
        return [line.split("|") for line in ran.stdout.splitlines()]


@contextmanager
def running_postgres():
    with tempfile.TemporaryDirectory(prefix="troupe-db-") as directory:
        home = Path(directory)
        launch = {"cwd": home}
        # PostgreSQL refuses to run as root.
        if os.geteuid() == 0:
            launch |= {"user": "postgres", "group": "postgres", "extra_groups": []}
            shutil.chown(home, "postgres")
        data = ["-D", home / "data"]
        install = ["--username=postgres", "--auth=trust", "--no-sync", "--no-locale", "-E", "UTF8"]
        subprocess.run([PROGRAMS / "initdb", *data, *install], check=True, capture_output=True, **launch)

        with socket.create_server(("127.0.0.1", 0)) as free:
            server = Postgres(free.getsockname()[1])
        options = ["--listen-addresses=127.0.0.1", f"--port={server.port}", "--unix-socket-directories="]
        options += ["--max-connections=200", "--fsync=off"]
        with (home / "log").open("wb") as log:
            process = subprocess.Popen([PROGRAMS / "postgres", *data, *options], stdout=log, stderr=log, **launch)

        def answers():
            assert process.poll() is None, (home / "log").read_text()
            return server._run("SELECT 1").returncode == 0

        try:
            wait_until(answers, "PostgreSQL to start")
            yield server
        finally:
            # Unlike SIGKILL, this ends its children too, and frees its shared memory.
            process.send_signal(signal.SIGQUIT)
            process.wait()
