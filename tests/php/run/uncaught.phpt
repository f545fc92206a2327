--TEST--
An uncaught exception is shown, and shutdown functions run
--FILE--
<?php
register_shutdown_function(fn () => print 'shut down');
throw new LogicException('oh no');
--EXPECTF--
Fatal error: Uncaught LogicException: oh no in %a
shut down
--EXIT--
255
