"""A real OpenLDAP on loopback, with one entry."""

import socket
import subprocess
from contextlib import contextmanager

from harness.program import wait_until
from harness.redis import free_port


@contextmanager
def running_ldap(home):
    """Gives its URL."""
    config = home / "slapd.conf"
    config.write_text(f'include /etc/ldap/schema/core.schema\ndatabase ldif\nsuffix "o=troupe"\ndirectory {home}\n')
    entry = "dn: o=troupe\nobjectClass: organization\no: troupe\ndescription: players\n"
    subprocess.run(["/usr/sbin/slapadd", "-f", config], input=entry, text=True, check=True)
    port = free_port()
    url = f"ldap://127.0.0.1:{port}"

    def listens():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with subprocess.Popen(["/usr/sbin/slapd", "-d0", "-f", config, "-h", url]) as server:
        try:
            wait_until(listens, "OpenLDAP to start")
            yield url
        finally:
            server.kill()
