"""A strict HTTP/2 client. Used as a `Connection`, it speaks of the stream that it opened last."""

import ssl
from collections import deque
from contextlib import suppress
from email.message import Message

from h2 import events
from h2.config import H2Configuration
from h2.connection import H2Connection
from h2.settings import SettingCodes
from hyperframe.frame import Frame, GoAwayFrame

from harness.client import Connection, Response, list_fields

LARGEST = 2**31 - 1


class StreamReset(EOFError):
    def __init__(self, code):
        super().__init__(f"the stream was reset: {code!r}")
        self.code = code


def head_of(method, path, headers=None, body=None, scheme="http"):
    fields = [(name.lower(), str(value)) for name, value in list_fields(headers, body)]
    host = next(each for each in fields if each[0] == "host")
    fields.remove(host)
    return [(":method", method), (":scheme", scheme), (":authority", host[1]), (":path", path), *fields]


class Stream:
    """Its window opens only as the test reads, so one that is left alone stalls."""

    def __init__(self, connection, number):
        self.connection, self.id = connection, number
        self.heads, self.chunks = deque(), deque()
        self.has_ended = False
        self.reset_code = None
        self._unacknowledged = 0

    def write(self, data, end=True):
        """It gives up if the server resets the stream, which may still have an answer."""
        client, rest = self.connection, memoryview(data)
        while rest:
            client.read_until(lambda: self.reset_code is not None or client.h2.local_flow_control_window(self.id) > 0)
            if self.reset_code is not None:
                return self
            size = min(client.h2.local_flow_control_window(self.id), client.h2.max_outbound_frame_size)
            client.h2.send_data(self.id, bytes(rest[:size]))
            client.flush()
            rest = rest[size:]
        if end:
            client.h2.end_stream(self.id)
            client.flush()
        return self

    def cancel(self):
        self.connection.h2.reset_stream(self.id, error_code=8)
        self.connection.flush()

    def response(self, head_only=False):
        self._wait(lambda: self.heads)
        (_, status), *fields = self.heads.popleft()
        response = Response(int(status), "", Message(), b"")
        for name, value in fields:
            response.headers[name] = value
        if not head_only and response.status >= 200:
            response.body = b"".join(iter(self.chunk, b""))
        return response

    def chunk(self):
        """The next frame of the body, or b"" at its end."""
        self._wait(lambda: self.chunks or self.has_ended)
        data = self.chunks.popleft() if self.chunks else b""
        self._unacknowledged += len(data)
        if self._unacknowledged > self.connection.window // 2 and not self.has_ended and self.reset_code is None:
            self.connection.h2.increment_flow_control_window(self._unacknowledged, self.id)
            self.connection.flush()
            self._unacknowledged = 0
        return data

    def wait_for_reset(self):
        self.connection.read_until(lambda: self.reset_code is not None)
        return self.reset_code

    def _wait(self, condition):
        self.connection.read_until(lambda: condition() or self.reset_code is not None)
        if not condition():
            raise StreamReset(self.reset_code)


class Http2Connection(Connection):
    def __init__(self, address, tls=None, preamble=b"", window=16 << 20):
        """`window` is each stream's, and by default more than a socket holds. The connection's is no limit."""
        if tls:
            tls.set_alpn_protocols(["h2", "http/1.1"])
        super().__init__(address, tls, preamble)
        assert not tls or self.socket.selected_alpn_protocol() == "h2"
        self.scheme = "https" if tls else "http"
        self.window = window
        self.streams, self.last = {}, None
        # Each as (the last stream, the error code).
        self.goaways = []
        self._pongs = 0
        self._is_over = False

        as_told = {"validate_outbound_headers": False, "normalize_outbound_headers": False}
        self.h2 = H2Connection(H2Configuration(header_encoding="latin-1", **as_told))
        self.h2.initiate_connection()
        self.h2.update_settings({SettingCodes.INITIAL_WINDOW_SIZE: window})
        self.h2.increment_flow_control_window(LARGEST - self.h2.inbound_flow_control_window)
        self.flush()

    def open(self, method, path, headers=None, body=None, end=True):
        """Sends a request on a new stream. Unless it is to `end`, more of its body may follow."""
        body = body.encode() if isinstance(body, str) else body
        stream = self.queue(head_of(method, path, headers, body, self.scheme), end and not body)
        self.flush()
        return stream.write(body, end) if body else stream

    def queue(self, fields, end=True):
        """A new stream, whose head leaves with the next `flush`."""
        number = self.h2.get_next_available_stream_id()
        self.h2.send_headers(number, fields, end_stream=end)
        self.last = self.streams[number] = Stream(self, number)
        return self.last

    def begin(self, method, path, headers=None, body=None):
        self.open(method, path, headers, body)
        return self

    def response(self, head_only=False):
        return self.last.response(head_only)

    def chunk(self):
        return self.last.chunk()

    def read(self, size):
        data = bytearray()
        while len(data) < size and (more := self.chunk()):
            data += more
        return data

    def at_end(self):
        while not (self.last and (self.last.heads or self.last.chunks)):
            if not self._read_frame():
                return True
        return False

    def ping(self):
        """Returns once the server has read all that was sent before."""
        wanted = self._pongs + 1
        self.h2.ping(b"harness.")
        self.flush()
        self.read_until(lambda: self._pongs == wanted)

    def flush(self):
        if data := self.h2.data_to_send():
            self.send(data)

    def read_until(self, condition):
        while not condition():
            if not self._read_frame():
                raise EOFError(f"the connection has ended, after the GOAWAYs {self.goaways}")

    def _read_frame(self):
        if self._is_over or self.input.peek(1) == b"":
            # The server waits for this before it lets go of a connection.
            self._is_over = True
            self.close()
            return False
        head = self._exactly(9)
        body = self._exactly(int.from_bytes(head[:3], "big"))
        # h2 takes any GOAWAY for the end of every stream.
        if head[3] == GoAwayFrame.type:
            frame, _ = Frame.parse_frame_header(memoryview(head))
            frame.parse_body(memoryview(body))
            self.goaways.append((frame.last_stream_id, frame.error_code))
            self.is_spent = True
            return True
        for event in self.h2.receive_data(head + body):
            self._take(event)
        # What a server sent before it closed can still be read.
        with suppress(ConnectionError, ssl.SSLEOFError):
            self.flush()
        return True

    def _take(self, event):
        stream = self.streams.get(getattr(event, "stream_id", None))
        if isinstance(event, (events.InformationalResponseReceived, events.ResponseReceived)):
            stream.heads.append(event.headers)
        elif isinstance(event, events.DataReceived) and event.data:
            stream.chunks.append(event.data)
        elif isinstance(event, events.StreamEnded):
            stream.has_ended = True
        elif isinstance(event, events.StreamReset):
            stream.reset_code = event.error_code
        elif isinstance(event, events.PingAckReceived):
            self._pongs += 1
