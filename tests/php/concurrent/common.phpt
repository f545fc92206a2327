--TEST--
A task starts when its submitter waits, may capture anything, and dies alone
--INI--
display_errors=0
--FILE--
<?php
use Troupe\Concurrent\{CompletableFuture, Executors};
require __DIR__ . '/thrown.inc';

$pool = Executors::common();
$log = new ArrayObject();
$future = $pool->submit(fn (int $a, int $b) => $log[] = $a - $b, 5, b: 2);
echo json_encode([count($log), $pool->runningCount(), $future->get(), count($log), $pool === Executors::common()]), "\n";

$never = new CompletableFuture();
$list = $pool->invokeAll(['x' => fn () => 1, 'y' => $never->get(...), 'z' => fn () => throw new Exception('z')], 0.01);
echo json_encode(array_map(fn ($each) => $each->isDone(), $list)), "\n";
thrown($list[2]->get(...));

thrown($pool->submit(fn () => exit(4))->get(...));
thrown($pool->submit(fn () => eval('class A {} class A {}'))->get(...));

$pool->submit(fn () => $log[] = 'cancelled before it began')->cancel();
$running = $pool->submit(function () use ($log) {
    try { oxphp_sleep(1000); } finally { $log[] = 'interrupted'; }
});
var_dump($pool->awaitTermination(0.005), $running->cancel(true), $never->complete(2));
var_dump(Executors::shutdownCommon(60), $list[1]->get(), $pool->isShutdown());
echo json_encode((array) $log), "\n";
thrown(fn () => $pool->execute('pi'));

$guard = new class { public $open = true; function __destruct() { $this->open = false; } };
Executors::newCoroutineExecutor()->execute(function () use ($guard) {
    oxphp_usleep(1);
    fwrite(STDOUT, 'after the script: ' . json_encode($guard->open));
});
--EXPECTF--
[0,1,3,1,true]
[true,false,true]
ExecutionException: Exception: z
ExecutionException: Error: The task called exit()
ExecutionException: Error: Cannot redeclare class A%s
bool(false)
bool(true)
bool(true)
bool(true)
int(2)
bool(true)
[3,"interrupted"]
RejectedExecutionException: Executor has been shut down
after the script: true
