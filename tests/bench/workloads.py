"""What is measured, beside whom, and what Troupe aims for."""

from dataclasses import dataclass, replace
from typing import Callable

from applications import MANY_SYMBOLS, MEDIAWIKI, SYMFONY, WORDPRESS, count_wordpress, renew_wordpress
from contenders import PARALLEL_SCRIPT, REDIS_BENCHMARK, SWOOLE_SCRIPT, TROUPE_ON_REDIS, TROUPE_SCRIPT
from contenders import control, fpm, nginx, swoole, traced, troupe
from jobs import backlog, laravel_jobs, queue_work, troupe_store, troupe_workers
from measures import burst, idle, load, load_http2, on_redis, script, suspended, tenfold
from websocket_measures import messages, swoole_sockets, troupe_sockets


@dataclass
class Target:
    """A bound on Troupe's figure in `unit`; with a `peer`, on its ratio to that one's."""

    unit: str
    peer: str | None = None
    at_least: float | None = None
    at_most: float | None = None

    def figure(self, medians):
        """None if it was not measured."""
        if "Troupe" not in medians or (self.peer and self.peer not in medians):
            return None
        return medians["Troupe"][self.unit] / (medians[self.peer][self.unit] if self.peer else 1)


@dataclass
class Workload:
    name: str
    measure: Callable
    contenders: list
    targets: list


WORKLOADS = [
    Workload(
        "hello, classic mode: 4 workers, 64 connections",
        load("/hello.php", connections=64),
        [troupe(4), fpm(4)],
        [Target("requests/s", "nginx + FPM", at_least=5)],
    ),
    Workload(
        "hello, worker mode: 1 worker, 64 connections",
        load("/hello.php", connections=64),
        [troupe(1, worker_mode=True), fpm(1), swoole(1)],
        [Target("requests/s", "Swoole", at_least=1.1), Target("requests/s", "nginx + FPM", at_least=4)],
    ),
    *(
        Workload(
            f"static file of {size}: 64 connections",
            load(path, connections=64, expected=rb"hello\Z"),
            [troupe(4, web=True), nginx(4, web=True)],
            [Target("requests/s", "nginx + FPM", at_least=1)],
        )
        for size, path in [("2 KB", "/small.css"), ("200 KB", "/large.jpg")]
    ),
    *(
        Workload(
            f"HTTP/2 over TLS, {what}: 16 connections of 8 streams",
            load_http2(path, connections=16, streams=8),
            [troupe(4, web="tls"), nginx(4, web="tls")],
            [Target("requests/s", "nginx + FPM", at_least=1)],
        )
        for what, path in [("hello, classic", "/hello.php"), ("static 2 KB", "/small.css"), ("static 200 KB", "/large.jpg")]
    ),
    Workload(
        "Symfony JSON route, worker mode: 2 workers, 64 connections",
        SYMFONY.measure,
        [troupe(2, worker_mode=True, app=SYMFONY), fpm(2, app=SYMFONY)],
        [Target("requests/s", "nginx + FPM", at_least=5)],
    ),
    Workload(
        "Symfony JSON route, every request traced: 2 workers, 64 connections",
        SYMFONY.measure,
        [traced(2, worker_mode=True, app=SYMFONY), replace(troupe(2, worker_mode=True, app=SYMFONY), name="tracing off")],
        [Target("requests/s", "tracing off", at_least=0.95)],
    ),
    Workload(
        "WordPress's front page, classic mode: 4 workers, 8 connections",
        WORDPRESS.measure,
        [
            troupe(4, app=WORDPRESS),
            fpm(4, app=WORDPRESS),
            control("FPM 8.4", "FPM_NTS", 4, WORDPRESS),
            control("FPM 8.4, ZTS", "FPM_ZTS", 4, WORDPRESS),
        ],
        [Target("requests/s", "nginx + FPM", at_least=1.25)],
    ),
    Workload(
        "instructions for that page: 1 worker",
        count_wordpress,
        [
            troupe(1, app=WORDPRESS),
            fpm(1, app=WORDPRESS),
            control("FPM 8.4", "FPM_NTS", 1, WORDPRESS),
            control("FPM 8.4, ZTS", "FPM_ZTS", 1, WORDPRESS),
        ],
        [],
    ),
    Workload(
        "MediaWiki's main page, classic mode: 4 workers, 8 connections",
        MEDIAWIKI.measure,
        [troupe(4, app=MEDIAWIKI), fpm(4, app=MEDIAWIKI)],
        [Target("requests/s", "nginx + FPM", at_least=1.25)],
    ),
    Workload(
        "a classic request's first task, with 4,000 symbols loaded",
        MANY_SYMBOLS.measure,
        [troupe(1, async_workers=1, app=MANY_SYMBOLS)],
        [],
    ),
    Workload(
        "renewal of WordPress: 4 workers, one request at a time",
        renew_wordpress,
        [troupe(4, app=WORDPRESS), troupe(4, app=WORDPRESS, file_cache=True)],
        [Target("ms after a kill", at_most=1000)],
    ),
    Workload(
        "sleep 0.2 s: 1 worker, 200 requests at once",
        burst("/?ms=200", requests=200),
        [troupe(1, worker_mode=True), swoole(1)],
        [Target("ms in all", at_most=1000)],
    ),
    Workload(
        "wait 10 ms, 1,000 connections: 1 worker, or 64 of FPM's",
        load("/wait.php?ms=10", connections=1000),
        [troupe(1, worker_mode=True), fpm(64), swoole(1)],
        [Target("requests/s", "Swoole", at_least=1.3)],
    ),
    Workload(
        "10,000 suspended requests: 1 worker",
        suspended(10_000),
        [troupe(1, worker_mode=True), swoole(1)],
        [Target("KB each", at_most=64)],
    ),
    Workload(
        "WebSocket echo: 1 worker, 64 connections",
        messages("echo", "messages/s", clients=64, in_flight=1),
        [troupe_sockets(), swoole_sockets("echo")],
        [Target("messages/s", "Swoole", at_least=1)],
    ),
    Workload(
        "WebSocket broadcast: 1 worker, 1,000 clients, 16 messages in flight",
        messages("broadcast", "deliveries/s", clients=1000, in_flight=16),
        [troupe_sockets(), swoole_sockets("broadcast")],
        [Target("deliveries/s", "Swoole", at_least=2)],
    ),
    Workload(
        "idle: 1 request worker, 2 async workers",
        idle("/hello.php"),
        [troupe(1, worker_mode=True, async_workers=2)],
        [Target("MB resident", at_most=60), Target("% CPU", at_most=0.05)],
    ),
    Workload(
        "task round trip",
        script("tasks", 50_000),
        [TROUPE_SCRIPT, PARALLEL_SCRIPT],
        [Target("µs", "ext-parallel", at_most=0.7)],
    ),
    Workload(
        "task, 50 in flight",
        script("tasks", 200_000, size=50),
        [TROUPE_SCRIPT, PARALLEL_SCRIPT],
        [Target("µs", "ext-parallel", at_most=0.7)],
    ),
    Workload(
        "channel item between 2 threads",
        script("channel", 500_000),
        [TROUPE_SCRIPT, PARALLEL_SCRIPT, SWOOLE_SCRIPT],
        [Target("µs", "Swoole", at_most=1), Target("µs", "ext-parallel", at_most=1.5)],
    ),
    Workload(
        "channel, batches of 100",
        script("batches", 500_000),
        [TROUPE_SCRIPT, SWOOLE_SCRIPT],
        [Target("µs", "Swoole", at_most=0.2)],
    ),
    Workload(
        "executor task and its result",
        script("executor", 500_000),
        [TROUPE_SCRIPT, SWOOLE_SCRIPT],
        [Target("µs", "Swoole", at_most=1)],
    ),
    Workload(
        "map get",
        script("map", 3_000_000, size=1000),
        [TROUPE_SCRIPT, SWOOLE_SCRIPT],
        [Target("µs", "Swoole", at_most=1)],
    ),
    *(
        Workload(f"ten times the {what}", tenfold(measure_at, size), [contender], [Target("times the cost", at_most=most)])
        for what, measure_at, size, contender, most in [
            ("connections", lambda n: load("/hello.php", n), 200, troupe(1, worker_mode=True), 1.5),
            ("waiters on a channel", lambda n: script("waiters", 300_000, n), 100, TROUPE_SCRIPT, 1.3),
            ("keys in a map", lambda n: script("map", 3_000_000, n), 1000, TROUPE_SCRIPT, 1.3),
            ("tasks in flight", lambda n: script("tasks", 200_000, n), 50, TROUPE_SCRIPT, 1.5),
        ]
    ),
    *(
        Workload(
            f"Redis: {operation}, {clients} at once",
            on_redis(name, commands, clients, 20_000),
            [TROUPE_ON_REDIS, REDIS_BENCHMARK],
            [],
        )
        for operation, name, commands in [
            ("counter add", "add", "incr"),
            ("map get", "get", "get"),
            ("channel send and receive", "channel", "rpush,lpop"),
        ]
        for clients in (1, 50)
    ),
    Workload(
        "Laravel jobs on SQLite: 2 workers, and queue:work's database is MariaDB",
        laravel_jobs(10_000),
        [troupe_workers("sqlite", 2), queue_work("database", 2)],
        [Target("jobs/s", "queue:work", at_least=10)],
    ),
    Workload(
        "Laravel jobs on Redis: 2 workers",
        laravel_jobs(20_000),
        [troupe_workers("redis", 2), queue_work("redis", 2)],
        [Target("jobs/s", "queue:work", at_least=3)],
    ),
    *(
        Workload(
            f"a million jobs waiting in {name}",
            backlog(1_000_000),
            [troupe_store(name.lower())],
            [Target("times a push's cost", at_most=1.5), Target("times a claim's cost", at_most=1.5)],
        )
        for name in ("SQLite", "Redis")
    ),
]
