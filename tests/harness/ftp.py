"""A real FTP server on loopback. The password of `ann` is `secret`."""

import threading
import warnings
from contextlib import contextmanager

# It imports modules that later Pythons lack.
with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
    from pyftpdlib.authorizers import DummyAuthorizer
    from pyftpdlib.handlers import FTPHandler
    from pyftpdlib.ioloop import IOLoop
    from pyftpdlib.servers import FTPServer


@contextmanager
def running_ftp(home):
    """Gives its port."""
    users = DummyAuthorizer()
    users.add_user("ann", "secret", str(home), perm="elrw")
    server = FTPServer(("127.0.0.1", 0), type("Handler", (FTPHandler,), {"authorizer": users}), ioloop=IOLoop())
    over = threading.Event()

    def serve():
        while not over.is_set():
            server.ioloop.loop(timeout=0.02, blocking=False)

    thread = threading.Thread(target=serve)
    thread.start()
    try:
        yield server.address[1]
    finally:
        over.set()
        thread.join()
        server.close_all()
