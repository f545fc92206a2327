"""Counts a server's instructions and system calls for each request. Unlike times, they repeat."""

import asyncio
import re
import signal
import subprocess

from contenders import Contender, installed, serving
from measures import get_hello, wait_for_hello


def under_callgrind(contender):
    """Only its first command, which is the one that runs PHP."""

    def prepare(home, port):
        php, *others = contender.prepare(home, port)
        options = ["--tool=callgrind", "--trace-children=yes", "--instr-atstart=no", "--fair-sched=yes"]
        options += [f"--callgrind-out-file={home}/instructions.%p", f"--vgdb-prefix={home}/vgdb"]
        return [[installed("/usr/bin/valgrind"), *options, *php], *others]

    return Contender(contender.name, prepare)


def instructions_of(work, pid, home):
    """The kernel's are not seen."""
    tell = ["vgdb", f"--vgdb-prefix={home}/vgdb", f"--pid={pid}"]
    subprocess.run([*tell, "instrumentation", "on"], check=True, capture_output=True)
    work()
    subprocess.run([*tell, "dump"], check=True, capture_output=True)
    return int(re.search(rb"\ntotals: (\d+)", (home / f"instructions.{pid}.1").read_bytes())[1])


def system_calls_of(work, pid):
    command = [installed("/usr/bin/strace"), "--follow-forks", "--summary-only", "-U", "calls", f"--attach={pid}"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as strace:
        strace.stderr.readline()  # It has attached.
        work()
        strace.send_signal(signal.SIGINT)
        return int(re.search(r"(\d+) total", strace.stderr.read())[1])


def counted(path, expected, prepare):
    """Of the one process that runs PHP, once it is warm."""

    def run(contender, home, quick):
        requests = 1 if quick else 5

        def work():
            for _ in range(requests):
                asyncio.run(get_hello(server.port, path, expected))

        with serving(contender, home) as server:
            prepare(server)
            work()
            calls = system_calls_of(work, server.children()[0])
        with serving(under_callgrind(contender), home) as server:
            wait_for_hello(server, path, expected)
            work()
            instructions = instructions_of(work, server.children()[0], home)
        return {"M instructions": instructions / requests / 1e6, "system calls": calls / requests}

    return run
