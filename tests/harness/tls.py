"""Self-signed certificates, and clients that trust them."""

import re
import ssl
import subprocess

from harness.client import Connection


class Certificate:
    def __init__(self, directory, hosts=("localhost",)):
        directory.mkdir(exist_ok=True)
        self.cert, self.key = directory / "cert.pem", directory / "key.pem"
        self.env = {"TLS_CERT": self.cert, "TLS_KEY": self.key}
        self.settings = {"tls_cert": str(self.cert), "tls_key": str(self.key)}
        command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes"
        names = f"-subj /CN={hosts[0]} -addext subjectAltName=DNS:{',DNS:'.join(hosts)}"
        files = ["-out", self.cert, "-keyout", self.key]
        subprocess.run([*command.split(), *names.split(), *files], check=True, capture_output=True)

    def client(self, newest=ssl.TLSVersion.TLSv1_3):
        context = ssl.create_default_context(cafile=self.cert)
        context.options &= ~ssl.OP_IGNORE_UNEXPECTED_EOF
        context.maximum_version = newest
        return context


class Naming:
    """In place of a `Connection`'s context. It asks for `host` by SNI, or with None for no name."""

    def __init__(self, context, host):
        self._context, self._host = context, host

    def wrap_socket(self, plain, **options):
        return self._context.wrap_socket(plain, **options | {"server_hostname": self._host})


def https_address(daemon):
    """For a daemon whose first address is for plain HTTP."""
    return "127.0.0.1", int(re.search(r"listening on https://127\.0\.0\.1:(\d+)", daemon.log())[1])


def presented(daemon, context, host):
    """The certificate that a client of `host` gets, and has verified."""
    with Connection(https_address(daemon), Naming(context, host)) as connection:
        return connection.socket.getpeercert()
