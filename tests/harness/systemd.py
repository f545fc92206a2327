"""systemd's side of a service: the socket that it listens on for notifications."""

import socket
import threading
import time

from harness.program import wait_until


class NotifySocket:
    def __init__(self, address):
        """`address` is as NOTIFY_SOCKET gives it: a path, or `@` and an abstract name."""
        self.address = str(address)
        self.messages = []
        self.heard_at = time.monotonic()
        self._socket = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
        self._socket.bind("\0" + self.address[1:] if self.address[0] == "@" else self.address)
        self._reader = threading.Thread(target=self._read)
        self._reader.start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._socket.shutdown(socket.SHUT_RD)
        self._reader.join()
        self._socket.close()

    def _read(self):
        while message := self._socket.recv(4096):
            self.heard_at = time.monotonic()
            self.messages.append(dict(line.split("=", 1) for line in message.decode().split("\n")))

    def pings(self):
        return self.messages.count({"WATCHDOG": "1"})

    def states(self):
        return [message for message in self.messages if "WATCHDOG" not in message]

    def catch_up(self):
        """Returns when everything that was sent before the call has been read."""
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as sender:
            sender.sendto(b"WATCHDOG=marker", self._socket.getsockname())
        wait_until(lambda: {"WATCHDOG": "marker"} in self.messages, "the marker")
        self.messages.remove({"WATCHDOG": "marker"})
