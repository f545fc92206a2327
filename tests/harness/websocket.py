"""A WebSocket client on a bare socket: it sends the frames that it is told to, right or wrong."""

import base64
import hashlib
import struct
import zlib

CONTINUATION, TEXT, BINARY, CLOSE, PING, PONG = 0, 1, 2, 8, 9, 10
KEY = base64.b64encode(b"sixteen bytes ok").decode()
PROOF = base64.b64encode(hashlib.sha1(f"{KEY}258EAFA5-E914-47DA-95CA-C5AB0DC85B11".encode()).digest()).decode()
HANDSHAKE = {"Connection": "Upgrade", "Upgrade": "websocket", "Sec-WebSocket-Version": "13", "Sec-WebSocket-Key": KEY}
DEFLATE = {"Sec-WebSocket-Extensions": "permessage-deflate"}
_FLUSHED = b"\0\0\xff\xff"


def frame(opcode, data=b"", *, final=True, compressed=False, masked=True):
    """Its mask is zero, which leaves the data as it is."""
    size = len(data)
    short, long = (size, b"") if size < 126 else (126, struct.pack("!H", size)) if size < 65536 else (127, struct.pack("!Q", size))
    return bytes([final << 7 | compressed << 6 | opcode, masked << 7 | short]) + long + bytes(4 * masked) + data


def deflated(data):
    packer = zlib.compressobj(wbits=-15)
    return (packer.compress(data) + packer.flush(zlib.Z_SYNC_FLUSH)).removesuffix(_FLUSHED)


class WebSocket:
    def __init__(self, daemon, path="/", headers=None, tls=None, address=None):
        self.connection = daemon.connect(tls, address=address, http_version="1.1")
        answer = self.connection.request("GET", path, HANDSHAKE | (headers or {}))
        assert (answer.status, answer.headers.get_all("Sec-WebSocket-Accept")) == (101, [PROOF]), answer.text
        self.headers = answer.headers
        # Of the frames' data, as it was on the wire.
        self.bytes_read = 0
        self._unpacker = zlib.decompressobj(wbits=-15)

    def send(self, message):
        """A `str` goes as text, and `bytes` as binary."""
        return self.write(frame(TEXT, message.encode()) if isinstance(message, str) else frame(BINARY, message))

    def write(self, frames):
        self.connection.send(frames)
        return self

    def close(self, code=1000, reason=""):
        return self.write(frame(CLOSE, struct.pack("!H", code) + reason.encode()))

    def next(self):
        """The opcode and data of the next control frame or whole message."""
        first, data = self._frame()
        last = first
        while not last & 0x80:
            last, more = self._frame()
            assert last & 0x7F == CONTINUATION
            data += more
        return first & 0x0F, self._unpacker.decompress(data + _FLUSHED) if first & 0x40 else data

    def receive(self):
        opcode, data = self.next()
        assert opcode in (TEXT, BINARY), f"opcode {opcode}: {data!r}"
        return data.decode() if opcode == TEXT else data

    def closing(self):
        """The code and reason of the close frame that must come next."""
        opcode, data = self.next()
        assert opcode == CLOSE, f"opcode {opcode}: {data[:100]!r}"
        return int.from_bytes(data[:2], "big"), data[2:].decode()

    def _frame(self):
        first, size = self._exactly(2)
        assert size < 128, "a server must not mask"
        if size >= 126:
            size = int.from_bytes(self._exactly(2 if size == 126 else 8), "big")
        self.bytes_read += size
        return first, self._exactly(size)

    def _exactly(self, size):
        data = self.connection.read(size)
        if len(data) < size:
            raise EOFError(f"the frame ends after {len(data)} of {size} bytes")
        return data
