--TEST--
An item that cannot be read costs a batch none of the others
--STORES--
--FILE--
<?php
require __DIR__ . "/attempt.inc";

$channel = stored(new OxPHP\Shared\Channel(4));
oxphp_async_await(oxphp_async(function () use ($channel) {
    eval('enum Elsewhere { case A; }');
    $channel->sendMany([1, 2, Elsewhere::A, 4], 1000);
}));
attempt(fn () => $channel->recvMany(4, 1));
attempt(fn () => $channel->recvMany(4, 1));
--EXPECT--
SharedException: The value holds the enum case Elsewhere::A, which is not declared here and could not be autoloaded
[1,2,4]
