"""The contenders and measures for durable jobs.

Troupe and `queue:work` run the same job of the same application, on the same PHP, and print
nothing for a job. Neither SQLite nor MariaDB syncs for a claim or its verdict, and Redis keeps
nothing on disk.
"""

import struct
import subprocess
import time
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from contenders import INI, SCRIPTS, Contender, Failure, embedded_php, installed, serving, troupe_command
from harness import apps
from harness.mariadb import running_mariadb
from harness.program import PATIENCE, environment
from harness.redis import running_redis
from measures import last_line_of

# What the job leaves: its number, and the time in nanoseconds.
TICK = struct.Struct("qq")

JOBS_TABLE = """
    CREATE DATABASE queue;
    CREATE TABLE queue.jobs (
        id BIGINT UNSIGNED AUTO_INCREMENT PRIMARY KEY, queue VARCHAR(255) NOT NULL, payload LONGTEXT NOT NULL,
        attempts TINYINT UNSIGNED NOT NULL, reserved_at INT UNSIGNED, available_at INT UNSIGNED NOT NULL,
        created_at INT UNSIGNED NOT NULL, INDEX (queue));
"""


@dataclass
class Store:
    """With no port, it is Troupe's SQLite."""

    port: int | None = None
    pids: list = field(default_factory=list)


@contextmanager
def running_store(kind, home):
    if kind == "sqlite":
        yield Store()
    elif kind == "redis":
        with running_redis(home) as redis:
            yield Store(redis.port, [redis.process.pid])
    else:
        installed("/usr/sbin/mariadbd")
        with running_mariadb() as mariadb:
            mariadb.query(JOBS_TABLE)
            yield Store(mariadb.port, [int(Path(mariadb.query("SELECT @@pid_file")[0][0]).read_text())])


def settings_for(store, home):
    on_redis = {"jobs.redis": {"url": f"redis://127.0.0.1:{store.port}"}} if store.port else {}
    return {"state_dir": str(home / "state")} | on_redis


@dataclass
class Workers(Contender):
    """`prepare` is given a `Store` of this kind, and gives Artisan's command and those of the workers."""

    store: str


def troupe_workers(store_kind, count):
    def prepare(home, store):
        settings = settings_for(store, home) | {
            "http.listen": "127.0.0.1:0",
            "internal.listen": "127.0.0.1:0",
            "php.workers": 1,
            "php.ini": INI | apps.INI,
            "async.bootstrap": str(home / "tasks.php"),
            "queues": {"default": {"concurrency": count}},
        }
        return [*troupe_command("run", home, settings), home / "artisan"], [troupe_command("serve", home, settings)]

    return Workers("Troupe", prepare, store_kind)


def queue_work(driver, count):
    def prepare(home, store):
        (home / ".env").write_text(f"QUEUE_CONNECTION={driver}\nSTORE_PORT={store.port}\n")
        artisan = [*embedded_php(apps.INI), home / "artisan"]
        return artisan, [[*artisan, "queue:work", "--quiet", "--sleep=1"]] * count

    return Workers("queue:work", prepare, "mariadb" if driver == "database" else driver)


def wait_for_ticks(server, file, count):
    """Returns how many there are."""
    seen, deadline = 0, time.monotonic() + PATIENCE
    while (now := file.stat().st_size // TICK.size) < count:
        if now > seen:
            seen, deadline = now, time.monotonic() + PATIENCE
        if time.monotonic() > deadline or any(each.poll() is not None for each in server.processes):
            raise Failure(f"only {now} of {count} jobs ran")
        time.sleep(0.01)
    return now


def laravel_jobs(count):
    """All are pushed before the workers start. The first tenth warms them up. CPU time includes the store's."""

    def run(contender, home, quick):
        jobs = count // 4 if quick else count
        installed("/usr/share/php/Illuminate/autoload.php")
        apps.copy_laravel_jobs(home)
        ticks = home / "ticks"
        ticks.touch()
        with running_store(contender.store, home) as store:
            artisan, workers = contender.prepare(home, store)
            subprocess.run([*artisan, "ticks", str(jobs)], env=environment(apps.ENV), check=True, timeout=300)
            with serving(Contender(contender.name, lambda *_: workers), home) as server:
                warm = wait_for_ticks(server, ticks, jobs // 10)
                cpu = server.cpu_seconds(*store.pids)
                wait_for_ticks(server, ticks, jobs)
                cpu = server.cpu_seconds(*store.pids) - cpu
        numbers, times = map(sorted, zip(*TICK.iter_unpack(ticks.read_bytes())))
        if numbers != list(range(1, jobs + 1)):
            raise Failure("the jobs did not run once each")
        if warm == jobs:
            raise Failure("the jobs were done before they could be timed")
        return {"jobs/s": (jobs - warm) / (times[-1] - times[warm - 1]) * 1e9, "CPU µs": cpu / (jobs - warm) * 1e6}

    return run


def troupe_store(store_kind):
    def prepare(home, store):
        settings = settings_for(store, home) | {"queues": {"default": {"concurrency": 0}}}
        return [*troupe_command("run", home, settings), SCRIPTS / "troupe_jobs.php"], []

    return Workers("Troupe", prepare, store_kind)


def backlog(waiting):
    """What a push and a claim cost with that many jobs waiting, and beside what they cost with ten."""

    def run(contender, home, quick):
        sizes = (300, waiting // 20) if quick else (3000, waiting)
        with running_store(contender.store, home) as store:
            return last_line_of([*contender.prepare(home, store)[0], *map(str, sizes)], timeout=600)

    return run
