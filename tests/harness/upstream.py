"""An HTTP server for scripts to call, whose answers a test can hold back."""

import ssl
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from harness.program import PATIENCE


class Upstream(ThreadingHTTPServer):
    """
    /together/N/TEXT  answers TEXT once N such requests have arrived
    /held/TEXT        answers TEXT once `release` is set
    /port             answers the client's port, which tells connections apart
    /TEXT             answers TEXT, and then the request's body
    """

    request_queue_size = 512

    def __init__(self, certificate=None):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        if certificate:
            tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            tls.load_cert_chain(certificate.cert, certificate.key)
            self.socket = tls.wrap_socket(self.socket, server_side=True, do_handshake_on_connect=False)
            self.url = f"https://localhost:{self.server_port}"
        self.arrived = []
        self.headers = []
        self.release = threading.Event()
        self.barriers = {}

    def handle_error(self, request, client_address):
        """Clients hang up on purpose."""


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.headers.append(self.headers)
        self.server.arrived.append(self.path)
        *rule, text = self.path.split("/")[1:]
        match rule:
            case ["together", count]:
                self.server.barriers.setdefault(count, threading.Barrier(int(count))).wait(PATIENCE)
            case ["held"]:
                self.server.release.wait()
        answer = str(self.client_address[1] if text == "port" else text).encode() + body
        self.send_response(200)
        self.send_header("Content-Length", len(answer))
        self.end_headers()
        self.wfile.write(answer)

    do_POST = do_PUT = do_GET

    def log_message(self, *_):
        pass


@contextmanager
def running_upstream(certificate=None):
    with Upstream(certificate) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield server
        finally:
            server.release.set()
            server.shutdown()
