"""Mixed load and every kind of failure, on a daemon in each mode at once, for SOAK_SECONDS."""

import os
import random
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness.client import Connection, encode_request

SECONDS = float(os.environ.get("SOAK_SECONDS", 60))
ROUNDS = 7
CLIENTS = 8
MIB = 1 << 20

HEALTHY = {"state": 300, "task": 150, "executor": 100, "map": 100, "send": 200, "take": 50, "reset": 0.3}
FAILING_TASKS = {"cancel": 30, "cancel-spin": 5, "task-fatal": 0.5, "task-memory": 0.5}
FAILING = {"fatal": 0.5, "memory": 0.5, "recursion": 0.5, "recursion-in-c": 0.5, "timeout": 0.3}
WEIGHTS = HEALTHY | FAILING_TASKS | FAILING | {"stream": 10, "leave": 10}


class Site:
    def __init__(self, serve, mode):
        self.daemon = serve(
            {"index.php": Path(__file__).with_name("soak.php").read_text()},
            settings={
                "php.entry": "index.php",
                "php.worker_mode": mode == "worker",
                "php.workers": 2 if mode == "worker" else 4,
                "php.hooks": "all",
                "php.drain_timeout": "5s",
                "async.workers": 2,
            },
            ini={"memory_limit": "32M"},
        )
        self.sent, self.taken, self.done = set(), Counter(), []
        self.levels = []
        self.threads_at_rest = self.daemon.metrics()["process_threads"]

    def act(self, connection, action, token):
        headers = {"Cookie": f"t={token}", "Content-Type": "application/x-www-form-urlencoded"}
        request = encode_request("POST", f"/{'state' if action == 'leave' else action}?t={token}", headers, f"t={token}")
        if action in ("stream", "leave"):
            leaver = Connection(self.daemon.address).send(request)
            if action == "stream":
                assert leaver.response(head_only=True).status == 200
                assert leaver.chunk().startswith(f"data: {token}\n".encode())
            return leaver.reset()
        response = connection.send(request).response()
        if action in FAILING:
            assert response.status in (500, 504), action
        elif action == "take":
            return response.json()
        else:
            assert (action, response.status) == (action, 200)
            assert response.json() == ("failed" if action in FAILING_TASKS else token), action
        if action == "send":
            self.sent.add(token)

    def client(self, seed, until):
        dice, taken = random.Random(seed), []
        while time.monotonic() < until:
            with Connection(self.daemon.address) as connection:
                while time.monotonic() < until and not connection.is_spent:
                    [action] = dice.choices(list(WEIGHTS), WEIGHTS.values())
                    taken += self.act(connection, action, f"{dice.getrandbits(96):024x}") or []
                    self.done.append(action)
        return taken

    def settle(self):
        """Collects every item, waits for the retired threads, and notes what the daemon holds."""

        def has_all():
            self.taken.update(self.daemon.get("/take?t=").json())
            return self.taken.keys() >= self.sent

        def at_rest():
            now = self.daemon.metrics()
            return now["process_threads"] <= self.threads_at_rest and not now["oxphp_active_connections"] and now

        self.daemon.wait_until(has_all, "every item")
        assert self.taken == Counter(self.sent)
        self.sent, self.taken = set(), Counter()
        # After a large request, PHP gives its spare memory back only over the thread's next few.
        with ThreadPoolExecutor(CLIENTS) as pool:
            assert {each.status for each in pool.map(self.daemon.get, ["/executor?t=a"] * 200)} == {200}
        now = self.daemon.wait_until(at_rest, "the retired threads to end")
        self.levels.append((now["process_resident_memory_bytes"] // MIB, self.descriptors()))

    def descriptors(self):
        """Less the entry file, which a worker keeps open only if it was the one to compile it."""
        # Once this is answered, the last scrape's connection has been closed.
        with Connection(self.daemon.internal_address) as later:
            later.request("GET", "/healthz")
            opened = Path(f"/proc/{self.daemon.server()}/fd").iterdir()
            return sum(not os.path.realpath(each).endswith("/index.php") for each in opened)


def test_the_daemon_outlasts_mixed_load_and_failures(serve, frees_at_once):
    sites = [Site(serve, mode) for mode in ("worker", "classic")]
    for number in range(ROUNDS):
        until = time.monotonic() + SECONDS / ROUNDS
        with ThreadPoolExecutor(2 * CLIENTS) as pool:
            clients = [(site, pool.submit(site.client, f"{number}.{n}", until)) for site in sites for n in range(CLIENTS)]
            # A reload starts a new process, which would hide a leak from the later rounds.
            while number == 0 and time.monotonic() < until:
                for site in sites:
                    assert "reloaded" in site.daemon.reload()
                time.sleep(min(10, SECONDS / ROUNDS / 8))
        for site, client in clients:
            site.taken.update(client.result())
        for site in sites:
            site.settle()

    for site in sites:
        print(f"{len(site.done):,} requests; (MiB, descriptors) after each round: {site.levels}")
        assert set(site.done) == set(WEIGHTS)
        memory, descriptors = zip(*site.levels[1:])
        assert min(descriptors[-2:]) <= descriptors[0]
        assert min(memory[-2:]) <= max(memory[:2]) + 24
