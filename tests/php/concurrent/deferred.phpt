--TEST--
A deferred task runs inside get(), in drain(), or after the script, one at a time
--FILE--
<?php
use Troupe\Concurrent\Executors;

$pool = Executors::newDeferredExecutor();
$say = function (string $word) { oxphp_usleep(1); fwrite(STDOUT, "$word\n"); return $word; };
[$a, $b, $c] = [$pool->submit($say, 'a'), $pool->submit($say, 'b'), $pool->submit($say, 'c')];
oxphp_sleep(0.005);
$c->cancel();
var_dump($pool->pendingCount(), $b->get(0.0));
$pool->drain();
$pool->execute(function () use ($say) { $say('d'); $say('e'); });
$pool->execute($say, 'f');
register_shutdown_function($say, 'shutdown');
--EXPECT--
b
int(2)
string(1) "b"
a
shutdown
d
e
f
