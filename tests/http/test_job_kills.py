"""No job is lost to kill -9, while jobs are pushed and run. `make job-kills` runs it at full size."""

import os
import random
import signal
import time
from concurrent.futures import ThreadPoolExecutor

from harness.client import Connection

JOBS, KILLS = map(int, os.environ.get("JOB_KILLS", "2000 5").split())
CLIENTS = 4
BATCH = 25
THREADS = 4

# One job in a hundred fails its first attempt, so that some are delayed at each kill.
CODE = r"""
function work(int $n) {
    $n % 100 || Troupe\Jobs\Job::current()->attempts > 1 || throw new Exception('once');
    file_put_contents(getenv('NOTES'), sprintf("%7d\n", $n), FILE_APPEND);
}
"""
NOTE_BYTES = 8


def push_until_answered(address, batches):
    """Returns the batches whose push was answered, which leaves out the one that a kill meets."""
    answered = []
    try:
        with Connection(address) as connection:
            for first in batches:
                pushes = f"count(array_map(fn ($n) => queue()->push('work', [$n]), range({first}, {first + BATCH - 1})))"
                assert connection.request("POST", "/", None, pushes).json() == BATCH
                answered.append(first)
    except (OSError, EOFError):
        pass
    return answered


def test_no_job_is_lost(job_host, job_store):
    seed = int(os.environ.get("JOB_KILLS_SEED", random.randrange(10**9)))
    print(f"JOB_KILLS_SEED={seed}")
    queue = {"concurrency": THREADS, "attempts": KILLS + 2, "backoff": "5ms", "max_backoff": "5ms"}
    host = job_host({"php.workers": CLIENTS, "jobs.lease": "1s", "queues.default": queue}, code=CODE)
    unanswered = set(range(0, JOBS, BATCH))
    began = time.monotonic()

    def runs():
        return host.env["NOTES"].stat().st_size // NOTE_BYTES

    def push(pool, below):
        batches = sorted(each for each in unanswered if each < below)
        return [pool.submit(push_until_answered, host.address, batches[n::CLIENTS]) for n in range(CLIENTS)]

    def note_answers(clients):
        for client in clients:
            unanswered.difference_update(client.result())

    cut_short = 0
    with ThreadPoolExecutor(CLIENTS) as pool:
        for moment in sorted(random.Random(seed).sample(range(JOBS * 9 // 10), KILLS)):
            # The pushes keep ahead of the runs, and some are left for after the last kill.
            below = moment + JOBS // 20
            clients = push(pool, below)
            while (so_far := runs()) < moment:
                host.wait_until(lambda: runs() > so_far, "another run")
            server = host.server()
            os.kill(host.process.pid, signal.SIGSTOP)
            os.kill(server, signal.SIGKILL)
            host.process.kill()
            host.process.wait()
            note_answers(clients)
            cut_short += min(unanswered) < below
            host.start()
        note_answers(push(pool, JOBS))
    assert unanswered == set()
    while counts := host.counts():
        host.wait_until(lambda: host.counts() != counts, f"a change from {counts}")

    assert set(host.notes()) == set(range(JOBS))
    # A batch that a kill met was pushed again whole.
    assert runs() - JOBS <= KILLS * (THREADS + CLIENTS * BATCH)
    print(f"{JOBS} jobs, {KILLS} kills ({cut_short} amid pushes), {runs() - JOBS} repeated runs, {time.monotonic() - began:.0f} s")
