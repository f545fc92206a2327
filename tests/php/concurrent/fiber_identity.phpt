--TEST--
A task's Fiber is its own, however an earlier task kept hold of one
--FILE--
<?php
$run = fn (Closure $task) => Troupe\Concurrent\Executors::common()->submit($task)->get();
$run(fn () => null);

$kept = $run(fn () => Fiber::getCurrent());
echo json_encode($run(fn () => [$kept === Fiber::getCurrent(), $kept->isTerminated()])), "\n";

$notes = new WeakMap();
$run(fn () => $notes[Fiber::getCurrent()] = 'private');
echo json_encode($run(fn () => [count($notes), isset($notes[Fiber::getCurrent()])])), "\n";

$weak = $run(fn () => WeakReference::create(Fiber::getCurrent()));
echo json_encode($run(fn () => [$weak->get(), Fiber::getCurrent()->isRunning()])), "\n";
?>
--EXPECT--
[false,true]
[0,false]
[null,true]
