<?php

// Times a push and a claim on a queue that is nearly empty, and again with many jobs waiting. It
// takes the number of each to time, and the number to have waiting.

use Troupe\Concurrent\Executors;
use Troupe\Jobs\Queue;

function push(Queue $queue): void
{
    $queue->push('App\Mail::send', [str_repeat('x', 200)]);
}

/** From many fibers, so that the pushes share their syncs. */
function fill(Queue $queue, int $jobs): void
{
    $missing = $jobs - $queue->counts()['ready'];
    $filler = static function () use ($queue, &$missing): void {
        while ($missing-- > 0) {
            push($queue);
        }
    };
    array_map(static fn ($each) => $each->get(), array_map(static fn () => Executors::common()->submit($filler), range(1, 500)));
}

function median(array $values): float
{
    sort($values);
    return $values[intdiv(count($values), 2)];
}

/** The median microseconds of a push, and of a claim with its verdict. The queue keeps its length. */
function costs_with(Queue $queue, int $waiting, int $count): array
{
    fill($queue, $waiting);
    for ($n = 0; $n < $count; $n++) {
        $start = hrtime(true);
        push($queue);
        $pushed = hrtime(true);
        $queue->take()->done() or throw new RuntimeException('a verdict was refused');
        $claims[] = hrtime(true) - $pushed;
        $pushes[] = $pushed - $start;
    }
    $queue->counts()['ready'] === $waiting or throw new RuntimeException("there are not $waiting jobs");
    return [median($pushes) / 1000, median($claims) / 1000];
}

[$count, $waiting] = array_map(intval(...), array_slice($_SERVER['argv'], 1));
costs_with(Queue::named(), 10, 100);
[$push, $claim] = costs_with(Queue::named(), 10, $count);
[$longPush, $longClaim] = costs_with(Queue::named(), $waiting, $count);
echo json_encode([
    'µs a push' => $longPush,
    'µs a claim' => $longClaim,
    "times a push's cost" => $longPush / $push,
    "times a claim's cost" => $longClaim / $claim,
]), "\n";
