"""The ways to measure. Each gives a function for one run of one contender, which returns its
figures by unit."""

import asyncio
import json
import os
import re
import signal
import subprocess
import time

from contenders import HERE, REDIS_BENCHMARK, Failure, installed, serving
from harness.program import PATIENCE, environment
from harness.redis import running_redis

HELLO = rb"\r\n\r\nhello\Z"


async def get_hello(port, path, expected=HELLO):
    """Returns how long it took."""
    start = time.monotonic()
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    try:
        writer.write(f"GET {path} HTTP/1.0\r\nHost: localhost\r\n\r\n".encode())
        answer = await asyncio.wait_for(reader.read(), PATIENCE)
    finally:
        writer.close()
    if answer[8:13] != b" 200 " or not re.search(expected, answer):
        raise Failure(f"expected 200 and {expected!r}, got {answer[:300]!r}")
    return time.monotonic() - start


def wait_for_hello(server, path, expected=HELLO):
    return keep_trying(server, lambda: asyncio.run(get_hello(server.port, path, expected)))


def keep_trying(server, attempt):
    deadline = time.monotonic() + PATIENCE
    while True:
        try:
            return attempt()
        except (OSError, Failure):
            if time.monotonic() > deadline or any(p.poll() is not None for p in server.processes):
                raise
            time.sleep(0.02)


def last_line_of(command, timeout=120):
    ran = subprocess.run(command, env=environment({}), capture_output=True, text=True, timeout=timeout)
    if ran.returncode != 0:
        raise Failure(f"exit status {ran.returncode}: {ran.stdout}{ran.stderr}")
    return json.loads(ran.stdout.rstrip().rpartition("\n")[2])


def load(path, connections, expected=HELLO, prepare=None):
    """wrk, on connections that are kept alive. `prepare` is first given the server."""

    def wrk(server, seconds):
        options = ["-t1", f"-c{connections}", f"-d{seconds}s", "-s", HERE / "report.lua"]
        options += ["-H", "Host: localhost", "--timeout", "10s"]
        url = f"http://127.0.0.1:{server.port}{path}"
        report = last_line_of([installed("/usr/bin/wrk"), *options, url])
        if report["bad_statuses"] or report["socket_errors"] or not report["requests"]:
            raise Failure(f"wrk counted {report}")
        return report

    def run(contender, home, quick):
        with serving(contender, home) as server:
            if prepare:
                prepare(server)
            wait_for_hello(server, path, expected)
            if not quick:
                wrk(server, 1)
            cpu = server.cpu_seconds()
            report = wrk(server, 1 if quick else 5)
            cpu = server.cpu_seconds() - cpu
            asyncio.run(get_hello(server.port, path, expected))
        return {
            "requests/s": report["requests"] / report["microseconds"] * 1e6,
            "p99 ms": report["p99"] / 1e3,
            "CPU µs": cpu / report["requests"] * 1e6,
        }

    return run


def load_http2(path, connections, streams):
    """h2load, over TLS."""

    def h2load(server, *options):
        command = [installed("/usr/bin/h2load"), *options, f"https://127.0.0.1:{server.port}{path}"]
        report = subprocess.run(command, capture_output=True, text=True, timeout=120).stdout
        counts = re.search(r"(\d+) succeeded, 0 failed, 0 errored.*\n.* 0 3xx, 0 4xx, 0 5xx", report)
        if "Application protocol: h2" not in report or not counts or counts[1] == "0":
            raise Failure(f"h2load reported {report}")
        return int(counts[1]), float(re.search(r"([\d.]+) req/s", report)[1])

    def run(contender, home, quick):
        with serving(contender, home) as server:
            keep_trying(server, lambda: h2load(server, "-n1"))
            options = [f"-c{connections}", f"-m{streams}"]
            if not quick:
                h2load(server, *options, "-D1")
            cpu = server.cpu_seconds()
            requests, rate = h2load(server, *options, "-D1" if quick else "-D5")
            return {"requests/s": rate, "CPU µs": (server.cpu_seconds() - cpu) / requests * 1e6}

    return run


def renewal(path, expected, prepare):
    """How long a reload takes, what the first request after it does, and the first after a SIGKILL."""

    def run(contender, home, _quick):
        with serving(contender, home) as server:
            prepare(server)
            page = lambda: asyncio.run(get_hello(server.port, path, expected)) * 1e3
            warm = min(page() for _ in range(5))
            start = time.monotonic()
            subprocess.run([server.processes[0].args[0], "reload", str(server.processes[0].pid)], check=True)
            reload = (time.monotonic() - start) * 1e3
            cold = page()
            os.kill(server.children()[-1], signal.SIGKILL)
            start = time.monotonic()
            wait_for_hello(server, path, expected)
            lost = (time.monotonic() - start) * 1e3
        return {"ms to reload": reload, "ms, warm page": warm, "ms, first page": cold, "ms after a kill": lost}

    return run


def burst(path, requests):
    """All at once, on a new connection each, until the last is answered."""

    async def get_all(port):
        return await asyncio.gather(*(get_hello(port, path) for _ in range(requests)))

    def run(contender, home, _quick):
        with serving(contender, home) as server:
            wait_for_hello(server, path)
            cpu, start = server.cpu_seconds(), time.monotonic()
            latencies = sorted(asyncio.run(get_all(server.port)))
            return {
                "ms in all": (time.monotonic() - start) * 1e3,
                "p99 ms": latencies[(requests - 1) * 99 // 100] * 1e3,
                "CPU µs": (server.cpu_seconds() - cpu) / requests * 1e6,
            }

    return run


def suspended(requests):
    """What the server's memory grows by, page tables included, for each request that sleeps."""
    sleep = 5

    async def hold_all(server):
        answers = asyncio.gather(*(get_hello(server.port, f"/?ms={sleep * 1000}") for _ in range(requests)))
        start, peak = time.monotonic(), 0
        while not answers.done():
            peak = max(peak, server.memory_bytes("VmRSS", "VmPTE"))
            await asyncio.wait([answers], timeout=0.2)
        await answers
        # Sleeps that fit into twice their length all cover its middle.
        if time.monotonic() - start >= 2 * sleep:
            raise Failure("the requests were not all asleep at once")
        return peak

    def run(contender, home, _quick):
        with serving(contender, home) as server:
            wait_for_hello(server, "/")
            before = server.memory_bytes("VmRSS", "VmPTE")
            return {"KB each": (asyncio.run(hold_all(server)) - before) / requests / 1000}

    return run


def tenfold(measure_at, size):
    """The CPU time of an operation at that size, and at ten times it."""

    def run(contender, home, quick):
        small, large = (measure_at(each)(contender, home, quick)["CPU µs"] for each in (size, 10 * size))
        return {f"CPU µs at {size:,}": small, f"at {10 * size:,}": large, "times the cost": large / small}

    return run


def idle(path):
    """After one request."""

    def run(contender, home, quick):
        seconds = 1 if quick else 5
        with serving(contender, home) as server:
            wait_for_hello(server, path)
            time.sleep(0.2)
            cpu = server.cpu_seconds()
            time.sleep(seconds)
            return {
                "MB resident": server.resident_bytes() / 1e6,
                "% CPU": (server.cpu_seconds() - cpu) / seconds * 100,
            }

    return run


def script(name, count, size=1):
    """A workload of the scripts in scripts/, which time themselves."""

    def run(contender, home, quick):
        return last_line_of([*contender.prepare(home), name, str(count // 10 if quick else count), str(size)])

    return run


def on_redis(name, commands, clients, count):
    """An operation of troupe_redis.php, beside the plain `commands` that would do the same."""

    def run(contender, home, quick):
        times = str(count // 10 if quick else count)
        with running_redis(home) as redis:
            command = contender.prepare(home, redis.port)
            if contender is not REDIS_BENCHMARK:
                return {"µs": last_line_of([*command, name, times, str(clients)])["µs"]}
            report = subprocess.check_output([*command, "-c", str(clients), "-n", times, "-t", commands], text=True)
            return {"µs": sum(1e6 / float(row.split('"')[3]) for row in report.splitlines()[1:])}

    return run
