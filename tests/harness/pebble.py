"""A real ACME authority on loopback, with a DNS server for which every name is 127.0.0.1."""

import json
import socket
import ssl
import subprocess
from contextlib import ExitStack, contextmanager, suppress

from harness.client import Connection
from harness.program import environment, wait_until
from harness.tls import Certificate


def free_ports(count):
    with ExitStack() as held:
        return [held.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


def is_listening(port):
    with suppress(ConnectionRefusedError), socket.create_connection(("127.0.0.1", port)):
        return True
    return False


class Pebble:
    def __init__(self, home):
        self._home = home
        self._own = Certificate(home)
        self._processes = []
        self._port, self._management, self._dns, self._dns_management, self._http, self._tls = free_ports(6)
        self.folder = f"acme/1/localhost_{self._port}_dir"
        # As variables, these override whatever a settings file says. Challenges come to the first address.
        self.env = {
            "ACME_DIRECTORY": f"https://localhost:{self._port}/dir",
            "ACME_TLS_CA": self._own.cert,
            "LISTEN_ADDR": f"http://127.0.0.1:{self._http},https://127.0.0.1:0",
        }

    def start(self, valid_seconds):
        settings = {
            "listenAddress": f"127.0.0.1:{self._port}",
            "managementListenAddress": f"127.0.0.1:{self._management}",
            "certificate": str(self._own.cert),
            "privateKey": str(self._own.key),
            "httpPort": self._http,
            "tlsPort": self._tls,
            "certificateValidityPeriod": valid_seconds,
        }
        (self._home / "pebble.json").write_text(json.dumps({"pebble": settings}))
        dns = f"127.0.0.1:{self._dns}"
        unused = ["-http01=", "-https01=", "-tlsalpn01=", "-defaultIPv6="]
        self._run("pebble-challtestsrv", f"-dns01={dns}", f"-management=127.0.0.1:{self._dns_management}", *unused)
        self._run("pebble", "-strict", f"-config={self._home / 'pebble.json'}", f"-dnsserver={dns}")
        for port in (self._dns, self._dns_management, self._port, self._management):
            wait_until(lambda: is_listening(port), "Pebble to start")

    def _run(self, *command):
        # Left as it is, it refuses one nonce in twenty, so the tests cover that too.
        variables = environment({"PEBBLE_VA_NOSLEEP": 1})
        with (self._home / f"{command[0]}.log").open("wb") as log:
            self._processes.append(subprocess.Popen(command, env=variables, stdout=log, stderr=log))

    def kill(self):
        for process in self._processes:
            process.kill()
            process.wait()

    def client(self):
        """It trusts only the root, so a server must send the chain."""
        with Connection(("127.0.0.1", self._management), self._own.client()) as connection:
            return ssl.create_default_context(cadata=connection.request("GET", "/roots/0").text)

    def orders(self):
        return (self._home / "pebble.log").read_text().count("Added order")

    def break_dns(self, host):
        self._tell_dns("/set-servfail", host)

    def mend_dns(self, host):
        self._tell_dns("/clear-servfail", host)

    def _tell_dns(self, path, host):
        with Connection(("127.0.0.1", self._dns_management)) as connection:
            assert connection.request("POST", path, body=json.dumps({"host": host + "."})).status == 200


@contextmanager
def running_pebble(home, valid_seconds=90 * 86400):
    authority = Pebble(home)
    try:
        authority.start(valid_seconds)
        yield authority
    finally:
        authority.kill()
