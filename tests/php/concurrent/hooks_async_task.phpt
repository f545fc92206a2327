--TEST--
php.hooks applies on the async workers
--ENV--
RUNTIME_HOOKS=all
--FILE--
<?php
use Troupe\Concurrent\Executors;

require __DIR__ . '/hooks.inc';
echo oxphp_async_await(oxphp_async(function () {
    ob_start();
    overlap(Executors::common()->execute(...));
    return ob_get_clean();
}));
?>
--EXPECT--
read
selected
slept
wrapper
curl
