"""How each contender is started. All have OPcache on and no access log, and stay on loopback."""

import os
import random
import re
import shutil
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Callable

from harness import apps
from harness.fpm import FPM, NGINX, fpm_commands
from harness.program import PATIENCE, TROUPE, environment, write_settings
from harness.redis import free_port
from harness.tls import Certificate

HERE = Path(__file__).resolve().parent
PUBLIC = HERE / "public"
SCRIPTS = HERE / "scripts"
FPM_EXTENSIONS = "/usr/lib/php/20220829"
INI = {"opcache.enable": "1", "opcache.enable_cli": "1", "opcache.file_update_protection": "0"}


class Absent(Exception):
    """The contender is not installed."""


class Failure(Exception):
    """The contender gave a wrong answer, or none."""


@dataclass
class Contender:
    name: str
    # Writes its settings into a directory. A server also takes a port, and gives a list of
    # commands; a script gives one command.
    prepare: Callable


def installed(path):
    if not Path(path).is_file():
        raise Absent(f"there is no {path}")
    return path


def ini_options(extra=None):
    return [f"-d{name}={value}" for name, value in (INI | (extra or {})).items()]


def embedded_php(ini=None):
    """The command for the PHP that Troupe embeds."""
    cache = (TROUPE.parent / "CMakeCache.txt").read_text().splitlines()
    php_config = next(line.split("=", 1)[1] for line in cache if line.startswith("PHP_CONFIG:"))
    php = subprocess.check_output([php_config, "--php-binary"], text=True).strip()
    return [php, "-n", "-dzend_extension=opcache", *ini_options(ini)]


def php_with(variable):
    """That PHP, with the extension whose path is in that variable."""
    if not os.environ.get(variable):
        raise Absent(f"set {variable} to the extension, built with the phpize of Troupe's PHP")
    return embedded_php({"extension": installed(Path(os.environ[variable]).resolve())})


def troupe_command(verb, home, settings):
    common = {"http.document_root": str(PUBLIC), "php.ini": INI, "log.level": "warn"}
    config = write_settings(home / "troupe.yaml", common | settings)
    return [installed(TROUPE), verb, "--config", config]


def web_root(home):
    """A script, and a small and a large file."""
    root = shutil.copytree(PUBLIC, home / "public")
    (root / "small.css").write_bytes(b"a { color: red }\n" * 120 + b"hello")
    (root / "large.jpg").write_bytes(random.Random(1).randbytes(200_000) + b"hello")
    return root


def troupe(workers, worker_mode=False, async_workers=0, app=None, file_cache=False, web=False, more=None):
    def prepare(home, port):
        settings = {
            "http.listen": f"127.0.0.1:{port}",
            "internal.listen": "127.0.0.1:0",
            "http.max_connections": 20_000,
            "php.workers": workers,
            "php.max_fibers": 10_000,
            "php.queue_capacity": 10_000,
            "async.workers": async_workers,
        }
        if worker_mode:
            settings |= {"php.worker_mode": True, "php.entry": "worker.php", "php.hooks": "all"}
        if app:
            settings |= {"http.document_root": str(home / "public"), "php.ini": INI | apps.INI}
        if web:
            settings["http.document_root"] = str(web_root(home))
            settings["http.io_threads"] = os.cpu_count()
        if web == "tls":
            certificate = Certificate(home)
            settings |= {"http.tls_cert": str(certificate.cert), "http.tls_key": str(certificate.key)}
        if file_cache:
            settings["php.ini"] |= {"opcache.file_cache": str(home)}
        return [troupe_command("serve", home, settings | (more or {}))]

    return Contender("with file cache" if file_cache else "Troupe", prepare)


def traced(*arguments, **options):
    """As `troupe`, with every request exported to a sink that only answers 200."""

    def prepare(home, port):
        sink = free_port()
        exporting = troupe(*arguments, **options, more={"tracing.endpoint": f"http://127.0.0.1:{sink}"})
        return [[sys.executable, SCRIPTS / "sink.py", str(sink)], *exporting.prepare(home, port)]

    return Contender("Troupe", prepare)


def other_build(contender, program):
    """The same Troupe contender, run by another build of the program."""

    def swapped(command):
        return [swapped(part) if isinstance(part, list) else program if part == TROUPE else part for part in command]

    return Contender("baseline", lambda *arguments: swapped(contender.prepare(*arguments)))


def swoole(workers):
    def prepare(_home, port):
        return [[*php_with("SWOOLE_SO"), SCRIPTS / "swoole_server.php", str(port), str(workers)]]

    return Contender("Swoole", prepare)


def fpm(workers, app=None):
    def prepare(home, port):
        installed(FPM)
        installed(NGINX)
        options = ["-n", "-dzend_extension=opcache", *ini_options(apps.INI if app else None)]
        for extension in app.fpm_extensions if app else []:
            options.append(f"-dextension={installed(f'{FPM_EXTENSIONS}/{extension}.so')}")
        return fpm_commands(
            home,
            port,
            root=home / "public" if app else PUBLIC,
            workers=workers,
            server="rewrite ^/[a-z]*$ /index.php;" if app else "",
            location="include fastcgi.conf;",
            php_options=options,
        )

    return Contender("nginx + FPM", prepare)


def control(name, variable, workers, app):
    """An FPM that is built from the source of Troupe's PHP, with the extensions built in."""

    def prepare(home, port):
        if not os.environ.get(variable):
            raise Absent(f"set {variable} to such a php-fpm")
        debians, server = fpm(workers, app).prepare(home, port)
        options = [each for each in debians[1:] if not str(each).startswith("-dextension=")]
        return [[installed(os.environ[variable]), *options], server]

    return Contender(name, prepare)


def nginx(workers, web):
    """With the usual tuning for files. With `web="tls"` it speaks HTTP/2."""

    def prepare(home, port):
        server = 'sendfile on; tcp_nopush on; location ~ "[.](css|jpg)$" { include /etc/nginx/mime.types; }'
        if web == "tls":
            certificate = Certificate(home)
            server += f"ssl_certificate {certificate.cert}; ssl_certificate_key {certificate.key}; ssl_protocols TLSv1.3;"
        installed(FPM)
        installed(NGINX)
        return fpm_commands(
            home,
            port,
            root=web_root(home),
            workers=workers,
            server=server,
            listen="ssl http2" if web == "tls" else "",
            location="include fastcgi.conf;",
            php_options=["-n", "-dzend_extension=opcache", *ini_options()],
        )

    return Contender("nginx + FPM", prepare)


# Each has the script's thread and one other.
SCRIPT_SETTINGS = {"async.workers": 1, "async.max_fibers": 10_000, "async.queue_capacity": 10_000}
TROUPE_SCRIPT = Contender(
    "Troupe",
    lambda home: [*troupe_command("run", home, SCRIPT_SETTINGS), SCRIPTS / "troupe.php"],
)
PARALLEL_SCRIPT = Contender(
    "ext-parallel", lambda _home: [*php_with("PARALLEL_SO"), SCRIPTS / "parallel.php"]
)
SWOOLE_SCRIPT = Contender("Swoole", lambda _home: [*php_with("SWOOLE_SO"), SCRIPTS / "swoole.php"])


# These two are given the port of a Redis.
TROUPE_ON_REDIS = Contender(
    "Troupe",
    lambda home, port: [
        *troupe_command("run", home, {"shared.stores": [{"match": "*", "url": f"redis://127.0.0.1:{port}"}]}),
        SCRIPTS / "troupe_redis.php",
    ],
)
REDIS_BENCHMARK = Contender(
    "redis-benchmark",
    lambda _home, port: [installed("/usr/bin/redis-benchmark"), "-h", "127.0.0.1", "-p", str(port), "--csv"],
)


@dataclass
class Server:
    port: int
    processes: list

    def _pids(self):
        pids = [process.pid for process in self.processes]
        for pid in pids:
            pids += map(int, Path(f"/proc/{pid}/task/{pid}/children").read_text().split())
        return pids

    def cpu_seconds(self, *other_pids):
        """Of every process, and of their threads, living or ended."""
        # The id that clock_getcpuclockid(3) gives; Python does not wrap that function.
        return sum(time.clock_gettime(~pid << 3 | 2) for pid in [*self._pids(), *other_pids])

    def memory_bytes(self, *fields):
        """The sum of those fields of /proc/PID/status, over every process."""
        lines = (line for pid in self._pids() for line in Path(f"/proc/{pid}/status").read_text().splitlines())
        return sum(int(line.split()[1]) for line in lines if line.split(":")[0] in fields) * 1024

    def resident_bytes(self):
        """The processes run one program, so the pages of its files count once."""
        files = (re.search(r"RssFile:\s+(\d+)", Path(f"/proc/{pid}/status").read_text()) for pid in self._pids())
        return self.memory_bytes("RssAnon", "RssShmem") + max(int(each[1]) for each in files) * 1024

    def children(self):
        return self._pids()[len(self.processes) :]


def stop(process):
    process.terminate()
    try:
        process.wait(PATIENCE)
    except subprocess.TimeoutExpired:
        process.kill()
        process.wait()
        raise Failure(f"{process.args[0]} did not stop") from None


@contextmanager
def serving(contender, home):
    """Starts the server, which may not be listening yet."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        server = Server(free.getsockname()[1], [])
    with ExitStack() as stack:
        log = stack.enter_context((home / "log").open("ab"))
        for command in contender.prepare(home, server.port):
            server.processes.append(
                subprocess.Popen(
                    command,
                    env=environment(apps.ENV),
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                )
            )
            stack.callback(stop, server.processes[-1])
        yield server
