"""A strict HTTP client on a bare socket: it sends what it is told, and fails on bad framing."""

import json
import re
import socket
import struct
from dataclasses import dataclass
from email.message import Message

from harness.program import PATIENCE


@dataclass
class Response:
    status: int
    reason: str
    headers: Message
    body: bytes

    @property
    def text(self):
        return self.body.decode()

    def json(self):
        assert self.status == 200, self.text
        return json.loads(self.body)


def list_fields(headers, body):
    """`headers` is a dict, or a list of pairs where a name repeats."""
    fields = list(headers.items() if isinstance(headers, dict) else headers or [])
    if not any(name.lower() == "host" for name, _ in fields):
        fields.insert(0, ("Host", "localhost"))
    if body is not None:
        fields.append(("Content-Length", len(body)))
    return fields


def encode_request(method, path, headers=None, body=None):
    body = body.encode() if isinstance(body, str) else body
    fields = list_fields(headers, body)
    lines = [f"{method} {path} HTTP/1.1", *(f"{name}: {value}" for name, value in fields), "", ""]
    return "\r\n".join(lines).encode() + (body or b"")


class Connection:
    def __init__(self, address, tls=None, preamble=b""):
        """`address` is (host, port) or a Unix socket's path; `tls` is an `ssl.SSLContext`.

        `preamble` goes ahead of everything, even the handshake.
        """
        if isinstance(address, str):
            self.socket = socket.socket(socket.AF_UNIX)
            self.socket.settimeout(PATIENCE)
            self.socket.connect(address)
        else:
            self.socket = socket.create_connection(address, timeout=PATIENCE)
            self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        if preamble:
            self.send(preamble)
        if tls:
            self.socket = tls.wrap_socket(
                self.socket, server_hostname="localhost", suppress_ragged_eofs=False
            )
        self.input = self.socket.makefile("rb")
        # Whether the last response said that it was the last.
        self.is_spent = False

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def close(self):
        self.input.close()
        self.socket.close()

    def reset(self):
        self.socket.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        self.close()

    def send(self, data):
        self.socket.sendall(data.encode() if isinstance(data, str) else data)
        return self

    def begin(self, method, path, headers=None, body=None):
        return self.send(encode_request(method, path, headers, body))

    def request(self, method, path, headers=None, body=None):
        return self.begin(method, path, headers, body).response(head_only=method == "HEAD")

    def response(self, head_only=False):
        line = self._line()
        start = re.fullmatch(r"HTTP/1\.1 ([1-5]\d\d) (.*)", line)
        assert start, f"not a status line: {line!r}"
        response = Response(int(start[1]), start[2], Message(), b"")
        while line := self._line():
            field = re.fullmatch(r"([\w!#$%&'*+.^`|~-]+): (.*)", line)
            assert field, f"not a header: {line!r}"
            response.headers[field[1]] = field[2]
        self.is_spent = response.headers["Connection"] == "close"
        if not head_only and response.status >= 200 and response.status not in (204, 304):
            response.body = self._body(response.headers)
        return response

    def chunk(self):
        """The next chunk of a stream, or b"" at its end."""
        data = self._exactly(int(self._line(), 16))
        assert self._line() == ""
        return data

    def read(self, size):
        """About that much of a body that has a length."""
        return self.input.read(size)

    def at_end(self):
        """Waits for the server's next move, and says whether it was to close."""
        return self.input.peek(1) == b""

    def _body(self, headers):
        lengths = headers.get_all("Content-Length", [])
        codings = headers.get_all("Transfer-Encoding", [])
        assert len(lengths + codings) <= 1, f"ambiguous framing: {lengths + codings}"
        if codings:
            assert codings == ["chunked"]
            return b"".join(iter(self.chunk, b""))
        return self._exactly(int(lengths[0])) if lengths else self.input.read()

    def _line(self):
        line = self.input.readline()
        if not line.endswith(b"\r\n"):
            raise EOFError(f"the response ends at {line!r}")
        return line[:-2].decode("latin-1")

    def _exactly(self, size):
        data = self.input.read(size)
        if len(data) < size:
            raise EOFError(f"the response ends after {len(data)} of {size} bytes")
        return data
