"""A real Redis on loopback, which keeps nothing on disk."""

import socket
import subprocess
from contextlib import contextmanager
from dataclasses import dataclass

from harness.program import wait_until


@dataclass
class Redis:
    port: int

    def command(self, *words):
        """The reply as text; empty if the server does not answer."""
        client = ["redis-cli", "-h", "127.0.0.1", "-p", str(self.port), *words]
        return subprocess.run(client, capture_output=True, text=True).stdout.strip()


@contextmanager
def running_redis(home):
    with socket.create_server(("127.0.0.1", 0)) as free:
        server = Redis(free.getsockname()[1])
    options = ["--bind", "127.0.0.1", "--port", str(server.port), "--save", "", "--dir", home]
    process = subprocess.Popen(["redis-server", *options], stdout=subprocess.DEVNULL)
    try:
        wait_until(lambda: server.command("PING") == "PONG", "Redis to start")
        yield server
    finally:
        process.kill()
        process.wait()
