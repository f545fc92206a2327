--TEST--
A Mutex keeps its changes, refuses re-entry, and serves waiters in order
--ENV--
ASYNC_WORKERS=1
--FILE--
<?php
require __DIR__ . "/attempt.inc";
use OxPHP\Shared\{Channel, Mutex};

$mutex = new Mutex([5 => 'a']);
$read = fn () => $mutex->withLock(fn ($value) => $value);
attempt(fn () => $mutex->withLock(function (&$value) { $value[] = 'b'; return new ArrayObject(); })::class);
attempt(fn () => $mutex->withLock(function (&$value) { $value[] = 'c'; throw new LogicException('own'); }));
attempt(fn () => $mutex->withLock(function (&$value) { $value = new stdClass(); }));
attempt($read);
attempt(fn () => $mutex->withLock($read));
attempt(fn () => $mutex->withLock(fn () => $mutex->tryWithLock(fn () => 1)));
attempt(fn () => $mutex->withLockTimeout(fn () => 1, 0));
try {
    $mutex->withLock(function (&$value) use ($mutex) { $value = $mutex; });
} catch (OxPHP\Shared\CycleException) {
    echo "cycle\n";
}

$waiting = new Channel(1);
$tasks = $mutex->withLock(function (&$value) use ($mutex, $waiting) {
    $value = [];
    oxphp_async_await(oxphp_async(fn () => 1));
    foreach (['tryWithLock' => [], 'withLockTimeout' => [5]] as $method => $rest) {
        echo oxphp_async_await(oxphp_async(function () use ($mutex, $method, $rest) {
            try {
                $mutex->$method(fn () => 1, ...$rest);
            } catch (Throwable $thrown) {
                return $thrown::class;
            }
        })), "\n";
    }
    $cancelled = oxphp_async(function () use ($mutex, $waiting) {
        try {
            $waiting->send('started');
            $mutex->withLock(fn (&$value) => $value[] = 'cancelled');
        } catch (Throwable $thrown) {
            $waiting->send($thrown->getMessage());
        }
    });
    $waiting->recv();
    try {
        oxphp_async_await($cancelled, 0.02);
    } catch (OxPHP\Async\TimeoutException) {
        echo str_contains($waiting->recv()->value(), 'cancelled') ? "cancelled\n" : "other\n";
    }
    return array_map(function ($number) use ($mutex, $waiting) {
        $task = oxphp_async(function () use ($mutex, $waiting, $number) {
            $waiting->send(1);
            $mutex->withLock(fn (&$value) => $value[] = $number);
        });
        $waiting->recv();
        return $task;
    }, [1, 2, 3]);
});
oxphp_async_await_all($tasks);
attempt($read);
--EXPECTF--
"ArrayObject"
LogicException: own
TypeException: Mutex::withLock(): an object of class stdClass cannot be shared
{"5":"a","6":"b","7":"c"}
DeadlockException: Mutex::withLock(): reentrant call: %s
DeadlockException: Mutex::tryWithLock(): reentrant call: %s
TypeException: Mutex::withLockTimeout(): $ms must be > 0
cycle
OxPHP\Shared\ContentionException
OxPHP\Shared\OperationTimeoutException
cancelled
[1,2,3]
