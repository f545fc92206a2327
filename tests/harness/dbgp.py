"""The IDE's side of DBGp, which is Xdebug's protocol, on a loopback port of its own."""

import base64
import select
import socket
from xml.etree import ElementTree

from harness.program import PATIENCE


class Session:
    def __init__(self, connection):
        connection.settimeout(PATIENCE)
        self._connection = connection
        self._stream = connection.makefile("rb")
        self.init = self._receive()

    def _receive(self):
        """None once Xdebug has hung up."""
        digits = b"".join(iter(lambda: self._stream.read(1).strip(b"\0"), b""))
        return ElementTree.fromstring(self._stream.read(int(digits) + 1)[:-1]) if digits else None

    def send(self, command, options=""):
        self._connection.sendall(f"{command} -i 1 {options}".strip().encode() + b"\0")

    def answer(self):
        answer = self._receive()
        assert answer is not None and answer.find("{*}error") is None, answer and ElementTree.tostring(answer)
        return answer

    def ask(self, command, options=""):
        self.send(command, options)
        return self.answer()

    def break_at(self, path, line):
        self.ask("breakpoint_set", f"-t line -f {path.as_uri()} -n {line}")

    def go(self, command):
        """The line that it stops at, or else its status."""
        self.send(command)
        return self.stop()

    def stop(self):
        answer = self.answer()
        return int(answer.find("{*}message").get("lineno")) if answer.get("status") == "break" else answer.get("status")

    def value(self, name):
        found = self.ask("property_get", f"-n {name}").find("{*}property")
        return base64.b64decode(found.text).decode() if found.get("encoding") == "base64" else found.text

    def stack(self):
        return [frame.get("where") for frame in self.ask("stack_get")]

    def finish(self):
        """Lets the request run to its end, where Xdebug must hang up."""
        assert self.go("run") == "stopping"
        self.send("stop")
        while self._receive() is not None:
            pass
        self.close()

    def close(self):
        self._stream.close()
        self._connection.close()


class Ide:
    def __init__(self):
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._listener.settimeout(PATIENCE)
        self._sessions = []
        self.ini = {"xdebug.client_host": "127.0.0.1", "xdebug.client_port": self._listener.getsockname()[1], "xdebug.connect_timeout_ms": 5000}

    def accept(self):
        self._sessions.append(Session(self._listener.accept()[0]))
        return self._sessions[-1]

    def is_called(self):
        return bool(select.select([self._listener], [], [], 0)[0])

    def close(self):
        for each in (*self._sessions, self._listener):
            each.close()
