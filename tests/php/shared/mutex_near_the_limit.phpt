--TEST--
A write to a Mutex needs room only for what it adds
--ENV--
SHARED_MAX_BYTES=30000
--FILE--
<?php
require __DIR__ . "/attempt.inc";

$mutex = new OxPHP\Shared\Mutex(str_repeat('a', 20_000));
foreach ([19_000, 25_000, 31_000] as $size) {
    attempt(fn () => $mutex->withLock(fn (&$text) => strlen($text = str_repeat('b', $size))));
}
echo $mutex->withLock(fn (&$text) => strlen($text));
--EXPECT--
19000
25000
CapacityException: Mutex::withLock(): Shared objects would take more than 30000 bytes (shared.max_bytes)
25000
