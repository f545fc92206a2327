--TEST--
A counter wraps, compares and loses no addition
--STORES--
--FILE--
<?php
require __DIR__ . "/attempt.inc";

$c = stored(new OxPHP\Shared\Counter(PHP_INT_MAX));
attempt(fn () => [$c->add() === PHP_INT_MIN, $c->compareAndSet(PHP_INT_MIN, 4), $c->compareAndSet(3, 1), $c->set(0), $c->get()]);
oxphp_async_await_all(array_map(fn () => oxphp_async(function () use ($c) {
    for ($n = 0; $n < 250; $n++) {
        $c->add(-2);
    }
}), range(1, 4)));
echo $c->get();
--EXPECT--
[true,true,false,4,0]
-2000
