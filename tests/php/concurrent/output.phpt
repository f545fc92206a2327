--TEST--
What a script's executor tasks print reaches its standard output
--FILE--
<?php
use Troupe\Concurrent\Executors;

Executors::newDeferredExecutor()->execute(fn () => print "deferred\n");
Executors::common()->submit(fn () => print "awaited\n")->get();
Executors::common()->execute(function () {
    ob_start();
    echo "buffered\n";
});
echo "script\n";
?>
--EXPECT--
awaited
script
buffered
deferred
