"""Self-signed certificates for localhost, and clients that trust them."""

import ssl
import subprocess


class Certificate:
    def __init__(self, directory):
        self.cert, self.key = directory / "cert.pem", directory / "key.pem"
        self.env = {"TLS_CERT": self.cert, "TLS_KEY": self.key}
        command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes"
        names = "-subj /CN=localhost -addext subjectAltName=DNS:localhost"
        files = ["-out", self.cert, "-keyout", self.key]
        subprocess.run([*command.split(), *names.split(), *files], check=True, capture_output=True)

    def client(self, newest=ssl.TLSVersion.TLSv1_3):
        context = ssl.create_default_context(cafile=self.cert)
        context.options &= ~ssl.OP_IGNORE_UNEXPECTED_EOF
        context.maximum_version = newest
        return context
