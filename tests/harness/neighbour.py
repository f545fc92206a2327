"""A server for the proxy to call, in which the test itself reads and writes every byte."""

import socket
from dataclasses import dataclass
from email.message import Message

from harness.program import PATIENCE


@dataclass
class Call:
    socket: socket.socket
    input: object
    line: str
    headers: Message

    def body(self):
        return self.input.read(int(self.headers.get("Content-Length", 0)))

    def send(self, data):
        self.socket.sendall(data.encode() if isinstance(data, str) else data)
        return self

    def answer(self, text, *headers, status="200 OK"):
        self.send("\r\n".join([f"HTTP/1.1 {status}", *headers, f"Content-Length: {len(text)}", "", text]))

    def at_end(self):
        """Waits for the proxy's next move, and says whether it was to close."""
        try:
            return self.input.peek(1) == b""
        except ConnectionResetError:
            return True

    def close(self):
        self.input.close()
        self.socket.close()


class Neighbour:
    def __init__(self, path=None):
        """With a path, it listens on a Unix socket."""
        self._calls = []
        self._listener = socket.socket(socket.AF_UNIX if path else socket.AF_INET)
        self._listener.bind(str(path) if path else ("127.0.0.1", 0))
        self._listener.listen()
        self._listener.settimeout(PATIENCE)
        self.url = f"http://unix:{path}" if path else "http://%s:%d" % self._listener.getsockname()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for each in [*self._calls, self._listener]:
            each.close()

    def take(self):
        """The next call, read to the end of its head."""
        peer, _ = self._listener.accept()
        peer.settimeout(PATIENCE)
        stream = peer.makefile("rb")
        lines = iter(lambda: stream.readline().decode("latin-1").removesuffix("\r\n"), "")
        self._calls.append(call := Call(peer, stream, next(lines), Message()))
        for line in lines:
            name, value = line.split(": ", 1)
            call.headers[name] = value
        return call
