--TEST--
A time limit ends a script that spins, with no destructor or finally block
--FILE--
<?php
register_shutdown_function(fn () => print connection_status() === CONNECTION_TIMEOUT ? 'timed out' : 'other');
$guard = new class { function __destruct() { echo 'destructed'; } };
set_time_limit(1);
try {
    while (true);
} finally {
    echo 'finally';
}
--EXPECTF--
Fatal error: Maximum execution time of 1 second exceeded in %s
timed out
--EXIT--
255
