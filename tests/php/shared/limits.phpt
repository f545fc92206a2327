--TEST--
Past a limit the call throws, and nothing changes
--ENV--
SHARED_MAX_CHANNEL_BYTES=320
SHARED_MAX_VALUE_SIZE=10000
SHARED_MAX_ENTRIES=2
SHARED_MAX_BYTES=30000
--FILE--
<?php
require __DIR__ . "/attempt.inc";
use OxPHP\Shared\Channel;

foreach ([0, -1, 11, PHP_INT_MAX] as $capacity) {
    attempt(fn () => new Channel($capacity));
}
$channel = new Channel(10);
$other = new Channel(1);
attempt(fn () => new Channel(1));
unset($other);
attempt(fn () => count(new Channel(1)));

$largest = str_repeat('x', 9995);
attempt(fn () => $channel->trySend("$largest!"));
attempt(fn () => $channel->sendMany(array_fill(0, 100_000, $largest), 1));
attempt(fn () => $channel->sendMany([$largest, $largest], 1));
attempt(fn () => $channel->send($largest));
$channel->recv();
attempt(fn () => $channel->send($largest)->isOk());
echo count($channel);
--EXPECT--
TypeException: Channel::__construct(): $capacity must be > 0
TypeException: Channel::__construct(): $capacity must be > 0
CapacityException: Channel::__construct(): $capacity must be at most 10 (shared.max_channel_bytes)
CapacityException: Channel::__construct(): $capacity must be at most 10 (shared.max_channel_bytes)
CapacityException: Channel::__construct(): there are already 2 Shared objects (shared.max_entries)
0
ValueTooLargeException: Channel::trySend(): the value takes more than 10000 bytes (shared.max_value_bytes)
CapacityException: Channel::sendMany(): Shared objects would take more than 30000 bytes (shared.max_bytes)
2
CapacityException: Channel::send(): Shared objects would take more than 30000 bytes (shared.max_bytes)
true
2
