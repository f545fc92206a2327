"""Debian's nginx and PHP-FPM on loopback, in a directory of their own."""

import os
import socket
import subprocess
from contextlib import ExitStack, contextmanager

from harness.client import Connection, encode_request
from harness.program import PATIENCE, environment, wait_until
from harness.redis import free_port

NGINX = "/usr/sbin/nginx"
FPM = "/usr/sbin/php-fpm8.2"


def fpm_commands(home, port, *, root, workers, location, server="", pool="", php_options=(), listen=""):
    """Writes the settings of both, and gives the commands that start them.

    The pool is static, on a Unix socket. FastCGI keep-alive would tie each child to one connection.
    `location`, `server` and `pool` are lines for those sections, and `listen` is options of that line.
    """
    (home / "fpm.conf").write_text(f"""
[global]
error_log = {home}/log
log_level = warning
[www]
listen = {home}/fpm.socket
listen.backlog = 4096
pm = static
pm.max_children = {workers}
{pool}
""")
    temporary = ("client_body", "fastcgi", "proxy", "scgi", "uwsgi")
    # Debian's snippet looks for this beside the main file.
    (home / "fastcgi.conf").write_text("include /etc/nginx/fastcgi.conf;")
    (home / "nginx.conf").write_text(f"""
daemon off;
{"user root;" if os.geteuid() == 0 else ""}
pid {home}/nginx.pid;
worker_processes auto;
events {{ worker_connections 4096; }}
http {{
  access_log off;
  keepalive_requests 100000000;
  {" ".join(f"{kind}_temp_path {home}/{kind};" for kind in temporary)}
  server {{
    listen 127.0.0.1:{port} backlog=4096 {listen};
    root {root};
    {server}
    location / {{
      {location}
      fastcgi_pass unix:{home}/fpm.socket;
    }}
  }}
}}
""")
    return [
        [FPM, *php_options, "--nodaemonize", "--allow-to-run-as-root", "--fpm-config", home / "fpm.conf"],
        [NGINX, "-e", "stderr", "-c", home / "nginx.conf"],
    ]


class Fpm:
    """Takes requests and opens gates as a `Daemon` does."""

    def __init__(self, home):
        self.home = home
        self.root = home / "public"
        self.temp = home / "tmp"
        self.gates = home / "gates"
        self.address = ("127.0.0.1", free_port())
        self._connections = []

    def is_listening(self):
        with socket.socket() as to_nginx, socket.socket(socket.AF_UNIX) as to_fpm:
            return to_nginx.connect_ex(self.address) == to_fpm.connect_ex(str(self.home / "fpm.socket")) == 0

    def connect(self):
        self._connections.append(Connection(self.address))
        return self._connections[-1]

    def request(self, method, path, headers=None, body=None):
        with Connection(self.address) as connection:
            return connection.request(method, path, headers, body)

    def get(self, path, headers=None):
        return self.request("GET", path, headers)

    def begin(self, path, headers=None):
        return self.connect().send(encode_request("GET", path, headers))

    def reached(self, name):
        wait_until((self.gates / f"{name}.reached").exists, f"a script to reach {name!r}")

    def open(self, name):
        (self.gates / f"{name}.open").touch()

    def forget_gates(self):
        for connection in self._connections:
            connection.close()
        for gate in self.gates.iterdir():
            gate.unlink()


@contextmanager
def running_fpm(home, *, workers, env):
    """Serves `home/public`, with Debian's php.ini, extensions and FastCGI snippet."""
    server = Fpm(home)
    server.temp.mkdir()
    server.gates.mkdir()
    env = env | {"TMPDIR": server.temp, "GATES": server.gates}
    pool = [f"env[{name}] = {value}" for name, value in env.items()]
    pool.append(f"php_value[session.save_path] = {server.temp}")
    both = fpm_commands(
        home,
        server.address[1],
        root=server.root,
        workers=workers,
        server="server_name localhost; client_max_body_size 64m;",
        location="include /etc/nginx/snippets/fastcgi-php.conf;",
        pool="\n".join(pool),
    )
    with ExitStack() as stack:
        log = stack.enter_context((home / "log").open("ab"))
        for command in both:
            process = subprocess.Popen(command, env=environment({}), stdin=subprocess.DEVNULL, stdout=log, stderr=log)
            stack.callback(process.wait, PATIENCE)
            stack.callback(process.terminate)
        wait_until(server.is_listening, "nginx and FPM to listen")
        yield server
