"""A real MariaDB in a directory of its own, on loopback and a Unix socket. `root` has no password."""

import os
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from harness.program import wait_until


@dataclass
class MariaDB:
    port: int
    socket: Path

    def _run(self, sql):
        options = ["--no-defaults", f"--socket={self.socket}", "--user=root", "--batch", "-N"]
        return subprocess.run(["mariadb", *options], input=sql, capture_output=True, text=True)

    def query(self, sql):
        """The rows, as lists of text."""
        ran = self._run(sql)
        assert ran.returncode == 0, ran.stderr
        return [line.split("\t") for line in ran.stdout.splitlines()]


@contextmanager
def running_mariadb():
    # Not under pytest's directory, since a socket's path must be short.
    with tempfile.TemporaryDirectory(prefix="troupe-db-") as directory:
        home = Path(directory)
        options = ["--no-defaults", f"--datadir={home}/data", f"--tmpdir={home}"]
        options += ["--innodb-log-file-size=8M", "--innodb-flush-log-at-trx-commit=0"]
        options += ["--user=root"] if os.geteuid() == 0 else []
        install = ["--auth-root-authentication-method=normal", "--skip-test-db"]
        subprocess.run(["mariadb-install-db", *options, *install], check=True, capture_output=True)

        with socket.create_server(("127.0.0.1", 0)) as free:
            server = MariaDB(free.getsockname()[1], home / "socket")
        options += ["--bind-address=127.0.0.1", f"--port={server.port}", f"--socket={server.socket}"]
        with (home / "log").open("wb") as log:
            process = subprocess.Popen(["/usr/sbin/mariadbd", *options], stdout=log, stderr=log)

        def answers():
            assert process.poll() is None, (home / "log").read_text()
            return server.socket.exists() and server._run("SELECT 1").returncode == 0

        try:
            wait_until(answers, "MariaDB to start")
            yield server
        finally:
            process.kill()
            process.wait()
