--TEST--
A thread executor runs its tasks on the async workers, under their rules
--ENV--
ASYNC_WORKERS=1
--FILE--
<?php
use OxPHP\Shared\{Counter, Flag};
use Troupe\Concurrent\{CompletableFuture, Executors};
require __DIR__ . '/thrown.inc';

function minus(int $a, int $b) { return $a - $b; }
$pool = Executors::newThreadExecutor();
var_dump($pool->submit('minus', 5, b: 2)->get(), CompletableFuture::runAsync(fn () => 1, $pool)->get());
thrown($pool->submit(fn () => throw new Exception('far'))->get(...));
thrown(fn () => $pool->submit(fn ($object) => 1, new stdClass()));

[$spinning, $ran] = [new Flag(), new Counter()];
$busy = $pool->submit(function () use ($spinning) { for ($spinning->store(true);;); });
while (!$spinning->load());
$pool->submit(fn () => $ran->add())->cancel();
$busy->cancel(true);
var_dump($pool->awaitTermination(60), $pool->submit(fn () => $ran->get())->get());
--EXPECTF--
int(3)
NULL
ExecutionException: OxPHP\Async\AsyncException: Async task failed: [Exception] far
AsyncException: oxphp_async(): argument 1 is a non-Shareable object%s
bool(true)
int(0)
