--TEST--
An array that doubles at each level is measured without being walked
--ENV--
SHARED_MAX_VALUE_SIZE=1073741824
--FILE--
<?php
require __DIR__ . "/attempt.inc";
use OxPHP\Shared\Channel;

$value = [null];
for ($level = 1; $level <= 200; $level++) {
    $value = [$value, $value];
    if ($level === 15) {
        attempt(fn () => round_trip($value) === $value);
    }
}
// Walking a gigabyte this many times would outlast the test.
$channel = new Channel(1);
for ($refused = $n = 0; $n < 500; $n++) {
    try {
        $channel->send($value);
    } catch (OxPHP\Shared\ValueTooLargeException) {
        $refused++;
    }
}
echo $refused;
--EXPECT--
true
500
