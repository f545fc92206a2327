--TEST--
A sleep lasts at least as long as asked, and oxphp_worker() is refused outside worker mode
--FILE--
<?php
$start = hrtime(true);
oxphp_sleep(0.02);
oxphp_usleep(1);
var_dump(hrtime(true) - $start >= 21_000_000);
oxphp_sleep(-INF);
oxphp_sleep(NAN);
oxphp_usleep(PHP_INT_MIN);
var_dump(oxphp_worker(fn () => null));
--EXPECTF--
bool(true)

Warning: oxphp_worker(): Only a worker script can call this; set php.worker_mode in %s
bool(false)
