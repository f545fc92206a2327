"""Daemons that have jobs, and their stores as seen from outside. jobs.php is the PHP half."""

import json
import os
import signal
import sqlite3
import subprocess
import uuid
from contextlib import closing, contextmanager, nullcontext
from pathlib import Path

from harness.program import PATIENCE, TROUPE, environment

LIBRARY = Path(__file__).with_name("jobs.php")


def php(value):
    """A PHP expression for a value that JSON can hold."""
    return f"json_decode(hex2bin('{json.dumps(value).encode().hex()}'), true)"


class SqliteStore:
    def __init__(self, directory):
        self.settings = {"state_dir": str(directory)}
        self.file = directory / "jobs.sqlite"

    def sql(self, statement, *parameters):
        with closing(sqlite3.connect(self.file, timeout=PATIENCE, isolation_level=None)) as database:
            return database.execute(statement, parameters).fetchall()

    @contextmanager
    def locked(self):
        with closing(sqlite3.connect(self.file, timeout=PATIENCE, isolation_level=None)) as database:
            database.execute("BEGIN IMMEDIATE")
            yield

    def last_dues(self):
        return dict(self.sql("SELECT * FROM schedules"))

    def set_last_due(self, key, milliseconds):
        self.sql("REPLACE INTO schedules VALUES (?, ?)", key, milliseconds)

    def set_format(self, number):
        self.sql(f"PRAGMA user_version = {number}")


class RedisStore:
    locked = nullcontext

    def __init__(self, server):
        self.server = server
        self.prefix = f"{uuid.uuid4()}:"
        self.settings = {"jobs.redis": {"url": f"redis://127.0.0.1:{server.port}", "prefix": self.prefix}}

    def last_dues(self):
        words = self.server.command("HGETALL", self.prefix + "jobs:schedules").split("\n")
        return dict(zip(words[::2], map(int, words[1::2])))

    def set_last_due(self, key, milliseconds):
        self.server.command("HSET", self.prefix + "jobs:schedules", key, str(milliseconds))

    def set_format(self, number):
        self.server.command("HSET", self.prefix + "jobs:meta", "format", str(number))


class JobHost:
    """A `Daemon`, with the means to push jobs and to see what they did."""

    def __init__(self, daemon):
        self.daemon = daemon

    def __getattr__(self, name):
        return getattr(self.daemon, name)

    def value(self, expression, headers=None):
        return self.post("/", expression, headers).json()

    def push(self, call, *arguments, queue="default", **options):
        return self.value(f"queue({php(queue)})->push({php(call)}, {php(arguments)}, ...{php(options)})")

    def job(self, id, queue="default"):
        return self.value(f"queue('{queue}')->find({id})")

    def counts(self, queue="default"):
        """Of the states that have any jobs."""
        found = self.value(f"queue('{queue}')->counts()")
        return found if isinstance(found, str) else {state: count for state, count in found.items() if count and state != "oldest"}

    def wait_for_counts(self, queue="default", **expected):
        self.wait_until(lambda: self.counts(queue) == expected, f"the counts {expected}")

    def notes(self, at_least=0):
        """What the jobs of all the test's daemons have noted."""

        def read():
            return [json.loads(line) for line in self.env["NOTES"].read_text().split("\n")[:-1]]

        if at_least:
            self.wait_until(lambda: len(read()) >= at_least, f"{at_least} notes")
        return read()

    @contextmanager
    def frozen(self, store):
        """The server is stopped meanwhile, at a moment when it has no lock on the store."""
        server = self.server()
        with store.locked():
            os.kill(server, signal.SIGSTOP)
            threads = Path(f"/proc/{server}/task")
            self.wait_until(lambda: all("(stopped)" in each.read_text() for each in threads.glob("*/status")), "the stop")
        try:
            yield
        finally:
            os.kill(server, signal.SIGCONT)

    def command(self, verb, *words, wrapper=()):
        """Another process, with the daemon's settings."""
        line = [*wrapper, TROUPE, verb, "--config", self.config, *map(str, words)]
        return subprocess.run(line, cwd=self.home, env=environment(self.env), capture_output=True, text=True, timeout=PATIENCE)

    def script(self, code):
        return self.write(f"{uuid.uuid4()}.php", f"<?php require_once {php(str(LIBRARY))}; {code};")
