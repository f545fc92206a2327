--TEST--
Batches give partial results, and one bad value refuses them all
--STORES--
--FILE--
<?php
require __DIR__ . "/attempt.inc";
use OxPHP\Shared\Channel;

$channel = stored(new Channel(3));
attempt(fn () => $channel->sendMany([], 1));
attempt(fn () => $channel->sendMany([1, new stdClass()], 1));
attempt(fn () => $channel->sendMany([1, str_repeat('x', 1 << 20)], 1));
attempt(fn () => $channel->recvMany(5, 1));
attempt(fn () => $channel->sendMany(['a' => 1, 'b' => [2], 3, 4, 5], 1));
attempt(fn () => $channel->recvMany(0, 1));
attempt(fn () => $channel->recvMany(max: 2, ms: PHP_INT_MAX));
attempt(fn () => $channel->recvMany(PHP_INT_MAX, 1));
$channel->send(6);
$channel->close();
attempt(fn () => $channel->sendMany([7], 1));
attempt(fn () => $channel->recvMany(5, PHP_INT_MAX));
attempt(fn () => $channel->recvMany(5, PHP_INT_MAX));
--EXPECT--
0
TypeException: Channel::sendMany(): an object of class stdClass cannot be shared
ValueTooLargeException: Channel::sendMany(): the value takes more than 1048576 bytes (shared.max_value_bytes)
[]
3
TypeException: Channel::recvMany(): $max must be > 0
[1,[2]]
[3]
0
[6]
[]
