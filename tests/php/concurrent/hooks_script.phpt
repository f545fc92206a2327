--TEST--
With php.hooks, a script's blocking calls give way to its executor tasks
--ENV--
RUNTIME_HOOKS=all
--FILE--
<?php
use Troupe\Concurrent\Executors;

require __DIR__ . '/hooks.inc';
overlap(Executors::common()->execute(...));
?>
--EXPECT--
read
selected
slept
wrapper
curl
