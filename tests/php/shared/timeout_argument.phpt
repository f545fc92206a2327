--TEST--
$ms is an int above 0, and is never coerced
--STORES--
--FILE--
<?php
require __DIR__ . "/attempt.inc";
use OxPHP\Shared\Channel;

$channel = stored(new Channel(1));
foreach ([[0], [-1], [1.0], ['5'], [null], [true], []] as $ms) {
    attempt(fn () => $channel->recvTimeout(...$ms));
}
foreach ([[0], [1.5], []] as $ms) {
    attempt(fn () => $channel->sendTimeout('x', ...$ms));
    attempt(fn () => $channel->sendMany(['x'], ...$ms));
    attempt(fn () => $channel->recvMany(1, ...$ms));
}
echo count($channel);
--EXPECT--
TypeException: Channel::recvTimeout(): $ms must be > 0
TypeException: Channel::recvTimeout(): $ms must be > 0
TypeException: Channel::recvTimeout(): $ms must be int, float given
TypeException: Channel::recvTimeout(): $ms must be int, string given
TypeException: Channel::recvTimeout(): $ms must be int, null given
TypeException: Channel::recvTimeout(): $ms must be int, bool given
TypeException: Channel::recvTimeout(): $ms is required
TypeException: Channel::sendTimeout(): $ms must be > 0
TypeException: Channel::sendMany(): $ms must be > 0
TypeException: Channel::recvMany(): $ms must be > 0
TypeException: Channel::sendTimeout(): $ms must be int, float given
TypeException: Channel::sendMany(): $ms must be int, float given
TypeException: Channel::recvMany(): $ms must be int, float given
TypeException: Channel::sendTimeout(): $ms is required
TypeException: Channel::sendMany(): $ms is required
TypeException: Channel::recvMany(): $ms is required
0
