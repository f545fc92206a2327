--TEST--
A task that runs in its caller has every hook too
--FILE--
<?php
use Troupe\Concurrent\Executors;

require __DIR__ . '/hooks.inc';
Executors::newDeferredExecutor()->submit(overlap(...), Executors::common()->execute(...))->get();
?>
--EXPECT--
read
selected
slept
wrapper
curl
