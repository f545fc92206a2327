--TEST--
A future is settled once, by hand, and tells its callbacks in order
--FILE--
<?php
use Flytachi\Winter\Kernel\Concurrent\{CompletableFuture, ExecutionException, Executors};
require __DIR__ . '/thrown.inc';

$future = new CompletableFuture();
$future->whenComplete(fn ($v, $e) => print "first $v\n")->whenComplete(fn () => throw new Exception())
    ->whenComplete(fn ($v, $e) => print "third $v\n");
thrown(fn () => $future->get(0.001));
thrown(fn () => $future->get(timeout: 0));
$waiters = array_map(fn () => Executors::common()->submit($future->join(...)), [1, 2]);
oxphp_usleep(1);
var_dump($future->complete(7), $future->complete(8), $future->cancel(), $waiters[0]->get() + $waiters[1]->get());
$future->whenComplete(fn ($v) => print "late $v\n");

$failed = CompletableFuture::failedFuture($cause = new DomainException('no', 3));
try {
    $failed->get();
} catch (ExecutionException $e) {
    echo json_encode([$e->getMessage(), $e->getCode(), $e->getPrevious() === $cause, $failed->failure() === $cause,
        $failed->isCompletedExceptionally(), $failed->isDone(), $failed->isCancelled()]), "\n";
}

$cancelled = (new CompletableFuture())->whenComplete(fn (...$both) => print json_encode($both) . "\n");
var_dump($cancelled->cancel(), $cancelled->isCompletedExceptionally());
thrown($cancelled->get(...));
var_dump(CompletableFuture::supplyAsync(fn () => 5)->get(), CompletableFuture::runAsync(fn () => 5)->get());

$cycle = new CompletableFuture();
$cycle->whenComplete(function () use ($cycle) {});
$seen = WeakReference::create($cycle);
unset($cycle);
gc_collect_cycles();
var_dump($seen->get());
--EXPECT--
TimeoutException: Future did not complete within 0.001 second(s)
TimeoutException: Future did not complete within 0.000 second(s)
first 7
third 7
bool(true)
bool(false)
bool(false)
int(14)
late 7
["DomainException: no",3,true,true,true,true,false]
[null,null]
bool(true)
bool(false)
CancellationException: Task was cancelled
int(5)
NULL
NULL
