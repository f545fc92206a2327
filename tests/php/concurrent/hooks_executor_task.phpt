--TEST--
An executor's task has every hook, whatever the setting
--FILE--
<?php
use Troupe\Concurrent\Executors;

require __DIR__ . '/hooks.inc';
Executors::common()->submit(overlap(...), Executors::common()->execute(...))->get();
?>
--EXPECT--
read
selected
slept
wrapper
curl
