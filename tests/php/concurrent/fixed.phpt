--TEST--
A fixed executor keeps its cap and its order under each policy
--FILE--
<?php
use Troupe\Concurrent\{CompletableFuture, Executors, RejectPolicy};
require __DIR__ . '/thrown.inc';

$counts = fn ($p) => print json_encode([$p->concurrency(), $p->activeCount(), $p->queuedCount(), $p->remainingCapacity()]) . "\n";
foreach (RejectPolicy::cases() as $policy) {
    [$pool, $order, $now, $most] = [Executors::newFixedExecutor(2, 2, $policy), '', 0, 0];
    $task = function (string $name) use (&$order, &$now, &$most) {
        [$order, $most] = [$order . $name, max($most, ++$now)];
        oxphp_usleep(1);
        $now--;
        return Fiber::getCurrent() ? 'fiber' : 'caller';
    };
    $futures = array_map(fn ($name) => $pool->submit($task, $name), ['a', 'b', 'c', 'd']);
    $counts($pool);
    $futures[2]->cancel();
    $pool->execute($task, 'e');
    thrown(fn () => print $pool->submit($task, 'f')->get() . ' ');
    $pool->shutdown();
    echo json_encode([$pool->awaitTermination(), $order, $most]), "\n";
}

$pool = Executors::newFixedExecutor(1, 1, RejectPolicy::CALLER_RUNS);
echo $pool->submit(function () use ($pool) {
    $pool->execute('pi');
    return $pool->submit(fn () => 'at once')->get(0);
})->get(), "\n";
var_dump(Executors::newFixedExecutor(1)->remainingCapacity() === PHP_INT_MAX);
thrown(fn () => Executors::newFixedExecutor(0));
thrown(fn () => Executors::newFixedExecutor(concurrency: 1, queue: -1));
--EXPECT--
[2,2,2,0]
RejectedExecutionException: Fixed executor saturated (concurrency=2, queue=2).
[true,"abde",2]
[2,2,2,0]
caller nothing
[true,"abdef",2]
[2,2,2,0]
CancellationException: Task was cancelled
[true,"abde",2]
at once
bool(true)
InvalidArgumentException: Fixed executor concurrency must be >= 1.
InvalidArgumentException: Fixed executor queue capacity must be >= 0.
