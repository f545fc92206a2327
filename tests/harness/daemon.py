"""One real `troupe serve`, on ports of the kernel's choosing, in a directory of its own."""

import os
import re
import shutil
import signal
import subprocess
from pathlib import Path

from harness.client import Connection
from harness.http2 import Http2Connection
from harness.program import PATIENCE, TROUPE, environment, wait_until, write_settings

CLIENTS = {"1.1": Connection, "2.0": Http2Connection}


def children_of(pid):
    return [int(each) for each in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


class Daemon:
    def __init__(self, home, files=None, *, settings=None, ini=None, env=None, config=None, http_version="1.1"):
        """
        files:    the document root, as {"path": text or bytes} or a folder to copy
        settings: as {"php.workers": 1}; there is one request worker unless this says otherwise
        ini:      php.ini directives
        env:      environment variables, which override the settings
        config:   a settings file to use as it is, in place of the three above `env`
        http_version: what the requests to `address` speak
        """
        self.home = home
        self.root = home / "public"
        self.temp = home / "tmp"
        self._gates = home / "gates"
        self._log = home / "log"
        self._connections = []
        self._terminated = False
        self.program = TROUPE
        self.http_version = http_version
        self.process = self.address = self.internal_address = None

        for directory in (self.root, self.temp, self._gates):
            directory.mkdir()
        if isinstance(files, Path):
            shutil.copytree(files, self.root, symlinks=True, dirs_exist_ok=True)
        else:
            for name, content in (files or {}).items():
                self.write(name, content)

        defaults = {"http.document_root": "public", "php.workers": 1, "php.ini": ini or {}}
        self.config = config or write_settings(home / "troupe.yaml", defaults | (settings or {}))
        self.env = {
            "LISTEN_ADDR": "127.0.0.1:0",
            "INTERNAL_ADDR": "127.0.0.1:0",
            "TMPDIR": self.temp,
            "GATES": self._gates,
            "GATES_PHP": Path(__file__).with_name("gates.php"),
            **(env or {}),
        }

    # The process

    def start(self, wrapper=(), **streams):
        self.launch(wrapper, **streams)
        self.find_addresses()

    def launch(self, wrapper=(), **streams):
        """`wrapper` is a command that ends by becoming the one after it. `streams` are Popen's."""
        self._terminated = False
        with self._log.open("wb") as log:
            self.process = subprocess.Popen(
                [*wrapper, self.program, "serve", "--config", self.config],
                cwd=self.home,
                env=environment(self.env),
                **{"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log, **streams},
            )

    def find_addresses(self):
        self.address = self._logged_address("listening on")
        self.internal_address = self._logged_address("internal server on")

    def _logged_address(self, words):
        found = self.wait_for_log(words + r" https?://(?:unix:(/[^\s\"]+)[\s\"]|\[?([\w.:]+)\]?:(\d+)\D)")
        return found[1] or (found[2], int(found[3]))

    def reload(self):
        """Sends SIGHUP, and returns what is logged until the reload has succeeded or failed."""
        before = len(self.log())
        self.process.send_signal(signal.SIGHUP)
        self.wait_until(lambda: re.search("reloaded|reload failed", self.log()[before:]), "the reload")
        return self.log()[before:]

    def run_reload(self):
        """Runs `troupe reload`, and returns its exit status and its message."""
        ran = subprocess.run([TROUPE, "reload", str(self.process.pid)], capture_output=True, text=True, timeout=3 * PATIENCE)
        return ran.returncode, ran.stdout + ran.stderr

    def use_own_binary(self):
        """Before the start. `upgrade` can then replace it, as a package manager does."""
        self.program = self.home / "troupe"
        self._binaries = [shutil.copy(TROUPE, self.home / f"troupe-{name}") for name in "ab"]
        self.upgrade()

    def upgrade(self):
        self._binaries.reverse()
        os.link(self._binaries[0], self.home / "next-troupe")
        os.rename(self.home / "next-troupe", self.program)

    def servers(self):
        """The pids of the keeper's children, the oldest first."""
        return children_of(self.process.pid)

    def server(self):
        """The pid of the one server process, once the others have ended."""
        return self.wait_until(lambda: len(pids := self.servers()) == 1 and pids[0], "one server")

    def terminate(self):
        """Begins the shutdown, and returns at once."""
        if not self._terminated:
            self._terminated = True
            self.process.send_signal(signal.SIGTERM)

    def wait(self):
        """The exit status. A daemon that does not exit is killed."""
        try:
            return self.process.wait(PATIENCE)
        except subprocess.TimeoutExpired:
            self.process.kill()
            return self.process.wait()

    def stop(self):
        for connection in self._connections:
            connection.close()
        for reached in self._gates.glob("*.reached"):
            self.open(reached.stem)
        if self.process is None:
            return None
        self.terminate()
        return self.wait()

    def memory(self, kind="VmRSS"):
        """In bytes. VmHWM is the peak."""
        status = Path(f"/proc/{self.server()}/status").read_text()
        return int(re.search(kind + r":\s+(\d+) kB", status)[1]) * 1024

    def write(self, name, content):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    # Requests

    def connect(self, tls=None, *, address=None, http_version=None, **options):
        client = CLIENTS[http_version or self.http_version]
        self._connections.append(client(address or self.address, tls, **options))
        return self._connections[-1]

    def request(self, method, path, headers=None, body=None):
        with CLIENTS[self.http_version](self.address) as connection:
            return connection.request(method, path, headers, body)

    def get(self, path="/", headers=None):
        return self.request("GET", path, headers)

    def post(self, path, body, headers=None):
        return self.request("POST", path, headers, body)

    def begin(self, path="/", headers=None, body=None):
        """Sends a request on a new connection, and leaves `.response()` for later."""
        method = "GET" if body is None else "POST"
        return self.connect().begin(method, path, headers, body)

    def get_all(self, paths):
        """Sends every request before it reads any answer."""
        return [connection.response() for connection in [self.begin(path) for path in paths]]

    def internal(self, path, method="GET"):
        with Connection(self.internal_address) as connection:
            return connection.request(method, path)

    def metrics(self):
        """As {'oxphp_responses_by_status_total{status="2xx"}': 3.0}."""
        lines = self.internal("/metrics").text.splitlines()
        samples = (line.rsplit(" ", 1) for line in lines if line and not line.startswith("#"))
        return {name: float(value) for name, value in samples}

    # Events

    def log(self):
        return self._log.read_text(errors="replace")

    def wait_until(self, condition, what):
        """Like `wait_until`, but gives up as soon as the daemon has ended."""

        def check():
            status = self.process.poll()
            value = condition()
            assert value or status is None, f"exit status {status} before {what}:\n{self.log()}"
            return value

        return wait_until(check, what)

    def wait_for_log(self, pattern):
        return self.wait_until(lambda: re.search(pattern, self.log()), f"the log line {pattern!r}")

    def wait_for_metric(self, name, value):
        self.wait_until(lambda: self.metrics().get(name) == value, f"{name} to be {value}")

    def has_reached(self, name):
        return (self._gates / f"{name}.reached").exists()

    def reached(self, name):
        """Waits until a script has called mark() or gate() with this name: see gates.php."""
        self.wait_until(lambda: self.has_reached(name), f"a script to reach {name!r}")

    def open(self, name):
        """Lets the scripts that wait in gate() with this name go on."""
        (self._gates / f"{name}.open").touch()
