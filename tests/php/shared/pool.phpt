--TEST--
A Pool reuses, limits, evicts and destroys its resources
--FILE--
<?php
require __DIR__ . "/attempt.inc";
use OxPHP\Shared\{Channel, Pool};

attempt(fn () => new Pool(fn () => 1, maxSize: 0));
$pool = new Pool(fn () => 1, maxSize: 1);
attempt($pool->acquire(...));
attempt(fn () => $pool->stats()->size());

$made = 0;
$pool = new Pool(function () use (&$made) {
    return (object) ['number' => ++$made];
}, function ($resource) {
    echo "destroy $resource->number\n";
    throw new LogicException('ignored');
}, 2);
[$first, $second] = [$pool->acquire(), $pool->tryAcquire()];
attempt($pool->tryAcquire(...));
attempt(fn () => $pool->acquireTimeout(2));
attempt(fn () => clone $first);
$first->release();
$first->release();
attempt($first->get(...));
attempt(fn () => $pool->with(fn ($resource) => throw new LogicException("with $resource->number")));
$stats = $pool->stats();
attempt(fn () => [$stats->inUse(), $stats->idle(), $stats->waiting(), $stats->size(), $stats->maxSize(), $stats->utilization()]);
attempt($pool->evict(...));
unset($second, $pool);
echo "dropped\n";

$log = new Channel(9);
$pool = new Pool(fn () => new stdClass(), fn () => $log->send('expired'), idleTimeoutMs: 5);
$pool->acquire();
echo $log->recv()->value(), ' ', $pool->stats()->size(), "\n";

$pool = new Pool(fn () => $log->send('make'), fn () => $log->send('destroy'), 1);
$pool->acquire();
oxphp_async_await(oxphp_async(fn () => $pool->with(fn () => $log->send('task')->isOk())));
$pool->with(fn () => $log->send('script'));
attempt(fn () => $log->recvMany(7, 1));

$local = new stdClass();
$pool = new Pool(fn () => $local);
attempt(fn () => oxphp_async_await(oxphp_async(fn () => $pool->with(fn () => 1))));
--EXPECTF--
TypeException: Pool::__construct(): $maxSize must be > 0
TypeException: Pool::acquire(): $factory must return an object, int returned
0
null
OperationTimeoutException: Pool::acquireTimeout(): timed out waiting for a resource
SharedException: OxPHP\Shared\Pool\Handle cannot be cloned
StaleHandleException: Handle::get(): the resource has been released
LogicException: with 1
[1,1,0,2,2,0.5]
destroy 1
1
destroy 2
dropped
expired 0
["make","destroy","make","task","destroy","make","script"]
AsyncException: %scallback cannot run on this thread: %s$local%s
