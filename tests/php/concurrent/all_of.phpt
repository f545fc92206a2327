--TEST--
allOf settles by itself, in order, wraps a failure once and cancels nothing
--FILE--
<?php
use Troupe\Concurrent\{CompletableFuture, ExecutionException, Executors, Future};
require __DIR__ . '/thrown.inc';

[$a, $b, $c] = [new CompletableFuture(), new CompletableFuture(), new CompletableFuture()];
$all = CompletableFuture::allOf($a, $b, $c);
thrown(fn () => $all->get(0.001));
$b->completeExceptionally(new Exception('b'));
var_dump($all->isDone());
$a->complete(1);
var_dump($all->isDone(), $c->isDone());
thrown($all->get(...));

$own = new class implements Future {
    function get(?float $timeout = null): mixed { oxphp_usleep(1); throw new ExecutionException(new Exception('own')); }
    function isDone(): bool { return false; }
    function isCancelled(): bool { return false; }
    function cancel(bool $mayInterruptIfRunning = false): bool { return false; }
};
thrown(CompletableFuture::allOf($a, $own)->get(...));
var_dump(CompletableFuture::allOf()->get(), CompletableFuture::allOf($a, Executors::newDeferredExecutor()->submit('pi'))->get());
thrown(fn () => CompletableFuture::allOf($a, 5));
--EXPECT--
TimeoutException: Future did not complete within 0.001 second(s)
bool(false)
bool(true)
bool(false)
ExecutionException: Exception: b
ExecutionException: Exception: own
NULL
NULL
TypeError: CompletableFuture::allOf(): Argument #2 must be a Future, int given
