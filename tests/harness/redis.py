"""A real Redis on loopback, which keeps nothing on disk."""

import socket
import subprocess
import uuid
from contextlib import contextmanager

from harness.program import wait_until


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


class Redis:
    def __init__(self, home, options):
        self.port = free_port()
        self.process = None
        self._options = ["--bind", "127.0.0.1", "--port", self.port, "--save", "", "--dir", home, *options]

    def start(self):
        self.process = subprocess.Popen(["redis-server", *map(str, self._options)], stdout=subprocess.DEVNULL)
        wait_until(lambda: self.command("PING").startswith(("PONG", "NOAUTH")), "Redis to start")

    def kill(self):
        self.process.kill()
        self.process.wait()

    def command(self, *words, last=None):
        """The reply as text; empty if the server does not answer. `last` is one more word, in bytes."""
        client = ["redis-cli", "-h", "127.0.0.1", "-p", str(self.port), *([] if last is None else ["-x"]), *words]
        return subprocess.run(client, input=last, capture_output=True).stdout.decode("latin-1").strip()

    def store(self, **keys):
        """Settings that keep the keys `stored.*` here, apart from any other test's."""
        entry = {"match": "stored.*", "url": f"redis://127.0.0.1:{self.port}", "prefix": f"{uuid.uuid4()}:"}
        return {"shared.stores": [entry | keys]}


@contextmanager
def running_redis(home, *options):
    server = Redis(home, options)
    try:
        server.start()
        yield server
    finally:
        if server.process:
            server.kill()
