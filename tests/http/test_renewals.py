"""Crashes, reloads and upgrades, all at once and under load. `make renewals` runs it at full size."""

import itertools
import os
import re
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Event

from harness.client import Connection

CRASHES, RELOADS, UPGRADES = map(int, os.environ.get("RENEWALS", "100 10 2").split())
CLIENTS = 4

# Only the Registry may suspend a request here. So one that its thread's crash takes along has done
# nothing yet.
BOOT = r"""
use OxPHP\Shared\{Channel, Counter, Map, Mutex, Registry};
function shared() {
    return [Registry::counter('hits', fn () => new Counter()), Registry::channel('items', fn () => new Channel(1000)),
        Registry::map('seen', fn () => new Map()), Registry::mutex('lock', fn () => new Mutex(0))];
}
function take($items, $seen) {
    while (($item = $items->tryRecv())->isOk()) {
        $seen->setIfAbsent($item->value(), 1) && $seen->set('doubled', 1);
    }
}
"""
CODE = """
[$hits, $items, $seen, $lock] = shared();
if (isset($_GET['crash'])) {
    session_id('same');
    session_start();
    $lock->withLock(function (&$n) { $n = -1; fault('SIGSEGV'); });
} elseif (isset($_GET['n'])) {
    $hits->add();
    $items->trySend((int) $_GET['n'])->isOk() || throw new Exception('full');
    $_GET['n'] % 7 || take($items, $seen);
} else {
    take($items, $seen);
    $sum = 0;
    $seen->forEach(function ($key) use (&$sum) { $sum += $key; });
    echo json_encode([$hits->get(), $seen->count(), $sum, $lock->withLock(fn ($n) => $n)]);
}
"""


def memory_of(daemon):
    """Of all its servers, with what they share counted once."""
    total = 0
    for pid in daemon.servers():
        try:
            total += int(re.search(r"Pss:\s+(\d+)", Path(f"/proc/{pid}/smaps_rollup").read_text())[1])
        except (OSError, TypeError):
            pass  # It has just ended.
    return total >> 10


def test_they_cost_no_other_request_and_no_count(app, mode, faulty):
    daemon = app(CODE, boot=BOOT, ini=faulty, settings={"php.workers": 2}, started=False)
    daemon.use_own_binary()
    daemon.start()
    numbers, served, statuses, enough = itertools.count(1), [], Counter(), Event()

    def load():
        """Keeps its connection for as long as the server lets it, and never tries a request twice."""
        while not enough.is_set():
            with Connection(daemon.address) as client:
                while not enough.is_set() and not client.is_spent:
                    number = next(numbers)
                    response = client.request("GET", f"/?n={number}")
                    if response.status == 200:
                        served.append(number)
                    else:
                        statuses[response.status] += 1

    def renew():
        for round in range(RELOADS + UPGRADES):
            if round % ((RELOADS + UPGRADES) // UPGRADES) == 0:
                daemon.upgrade()
            assert daemon.run_reload() == (0, "")
            memory.append(memory_of(daemon))
            crashed.extend(daemon.get("/?crash").status for _ in range(CRASHES // (RELOADS + UPGRADES) // 2))

    memory, crashed = [], []
    with ThreadPoolExecutor(CLIENTS + 1) as pool:
        clients = [pool.submit(load) for _ in range(CLIENTS)]
        try:
            renewing = pool.submit(renew)
            for _ in range(CRASHES - CRASHES // (RELOADS + UPGRADES) // 2 * (RELOADS + UPGRADES)):
                crashed.append(daemon.get("/?crash").status)
                wanted = len(served) + 20
                daemon.wait_until(lambda: len(served) > wanted or any(each.done() for each in clients), "the load to go on")
            renewing.result()
        finally:
            enough.set()
    assert [client.exception() for client in clients] == [None] * CLIENTS

    print(f"{len(served)} served, {dict(statuses)} on a crashing thread; at most {max(memory)} MiB")
    assert crashed == [502] * CRASHES
    assert set(statuses) <= ({502} if mode == "worker" else set())
    assert daemon.get("/").json() == [len(served), len(served), sum(served), 0]
    assert daemon.metrics()["oxphp_servers_lost_total"] == 0
    assert daemon.log().count("the keeper now runs") > 0
    assert [line for line in daemon.log().splitlines() if " error " in line and "crashed with SIGSEGV" not in line] == []
