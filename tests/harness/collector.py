"""An OTLP/HTTP collector on loopback, which keeps the spans that it is sent."""

import ssl
import threading
from collections import defaultdict
from contextlib import contextmanager
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from harness.program import wait_until

KINDS = {1: "internal", 2: "server", 3: "client", 4: "producer", 5: "consumer"}
STATUSES = ["unset", "ok", "error"]


class Message:
    """Of Protocol Buffers. The numbers below are the fields' in opentelemetry-proto."""

    def __init__(self, data):
        self._data, self._at = data, 0
        self.fields = defaultdict(list)
        while self._at < len(data):
            number, wire_type = divmod(self._varint(), 8)
            if wire_type == 0:
                value = self._varint()
            elif wire_type == 1:
                value = int.from_bytes(self._take(8), "little")
            else:
                assert wire_type == 2
                value = self._take(self._varint())
            self.fields[number].append(value)

    def _take(self, size):
        self._at += size
        assert self._at <= len(self._data)
        return self._data[self._at - size : self._at]

    def _varint(self):
        value = shift = 0
        while (byte := self._take(1)[0]) & 0x80:
            value, shift = value | (byte & 0x7F) << shift, shift + 7
        return value | byte << shift

    def one(self, number, default=b""):
        [value] = self.fields[number] or [default]
        return value

    def text(self, number):
        return self.one(number).decode()

    def messages(self, number):
        return [Message(each) for each in self.fields[number]]

    def attributes(self, number):
        found = {}
        for pair in self.messages(number):
            [(kind, [value])] = Message(pair.one(2)).fields.items()
            assert pair.text(1) not in found
            found[pair.text(1)] = {1: bytes.decode, 2: bool, 3: int}[kind](value)
        return found


@dataclass
class Span:
    name: str
    kind: str
    trace: str
    id: str
    parent: str
    state: str
    status: str
    description: str
    attributes: dict
    events: list
    # Of attributes, and of events.
    dropped: tuple
    resource: dict

    def __getitem__(self, name):
        return self.attributes[name]


def read_span(span, resource):
    status = Message(span.one(15))
    assert (len(span.one(1)), len(span.one(2))) == (16, 8) and 0 < span.one(7) <= span.one(8)
    return Span(
        name=span.text(5),
        kind=KINDS[span.one(6)],
        trace=span.one(1).hex(),
        id=span.one(2).hex(),
        parent=span.one(4).hex(),
        state=span.text(3),
        status=STATUSES[status.one(3, 0)],
        description=status.text(2),
        attributes=span.attributes(9),
        events=[(each.text(2), each.attributes(3)) for each in span.messages(11)],
        dropped=(span.one(10, 0), span.one(12, 0)),
        resource=resource,
    )


def read_export(body):
    return [
        read_span(span, Message(origin.one(1)).attributes(1))
        for origin in Message(body).messages(1)
        for scope in origin.messages(2)
        for span in scope.messages(2)
    ]


class Collector(ThreadingHTTPServer):
    """It answers with `status`, once `answering` is set, and keeps spans only with 200."""

    def __init__(self, certificate=None):
        super().__init__(("127.0.0.1", 0), Handler, bind_and_activate=False)
        self.server_bind()
        self.url = f"http://127.0.0.1:{self.server_port}"
        if certificate:
            tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            tls.load_cert_chain(certificate.cert, certificate.key)
            self.socket = tls.wrap_socket(self.socket, server_side=True)
            self.url = f"https://localhost:{self.server_port}"
        self.settings = {"tracing.endpoint": self.url, "tracing.batch_delay": "1ms"}
        self.status = 200
        self.answering = threading.Event()
        self.answering.set()
        self.exports = []
        self.received = b""
        self.spans = []
        self.is_listening = False

    def listen(self):
        """Until then, connections to its port are refused."""
        self.server_activate()
        self.is_listening = True
        threading.Thread(target=self.serve_forever, args=[0.01]).start()

    def wait_for(self, count):
        wait_until(lambda: len(self.spans) >= count, f"{count} spans")
        return list(self.spans)

    def named(self, name):
        [found] = wait_until(lambda: [each for each in self.spans if each.name == name], f"the span {name!r}")
        return found

    def request_of(self, response):
        id = response.headers["traceparent"].split("-")[2]
        return wait_until(lambda: next((each for each in self.spans if each.id == id), None), "the request's span")

    def children(self, parent):
        """Those that have arrived, in the order of their ends."""
        return [each for each in self.spans if (each.trace, each.parent) == (parent.trace, parent.id)]


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.exports.append((self.path, self.headers))
        self.server.received += body
        self.server.answering.wait()
        if (status := self.server.status) == 200:
            self.server.spans += read_export(body)
        self.send_response(status)
        self.send_header("Content-Length", 0)
        self.end_headers()

    def log_message(self, *_):
        pass


@contextmanager
def running_collector(certificate=None, listening=True):
    with Collector(certificate) as server:
        if listening:
            server.listen()
        try:
            yield server
        finally:
            server.answering.set()
            if server.is_listening:
                server.shutdown()
