--TEST--
A cycle through a Mutex and a Once throws in exactly one party
--FILE--
<?php
use OxPHP\Shared\{Channel, DeadlockException, Mutex, Once};

[$mutex, $once, $left, $right] = [new Mutex(), new Once(), new Channel(1), new Channel(1)];
function outcome(callable $call): string
{
    try {
        $call();
        return 'done';
    } catch (DeadlockException) {
        return 'deadlock';
    }
}
$outcomes = oxphp_async_await_all([
    oxphp_async(fn () => outcome(fn () => $mutex->withLock(
        fn () => [$left->send(1), $right->recv(), $once->getOrInit(fn () => 1)]
    ))),
    oxphp_async(fn () => outcome(fn () => $once->getOrInit(
        fn () => $right->send(1) && $left->recv() && $mutex->withLock(fn () => 2)
    ))),
]);
sort($outcomes);
echo implode(' ', $outcomes), ' ', $once->status()->name;
--EXPECT--
deadlock done Ready
