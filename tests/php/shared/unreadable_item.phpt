--TEST--
An item that cannot be read is set aside, holds up no other, and can be had later
--STORES--
--FILE--
<?php
require __DIR__ . "/attempt.inc";

$channel = stored(new OxPHP\Shared\Channel(8));
$map = stored(new OxPHP\Shared\Map());
$once = new OxPHP\Shared\Once();
oxphp_async_await(oxphp_async(function () use ($channel, $map, $once) {
    eval('enum Elsewhere: string { case A = "a"; case B = "b"; case C = "c"; case D = "d"; }');
    $channel->sendMany([Elsewhere::D, 1, 2, Elsewhere::A, 4, Elsewhere::B, 6, Elsewhere::C], 1000);
    $map->set('k', Elsewhere::A);
    $once->trySet(Elsewhere::A);
}));

attempt(fn () => $channel->recv()->valueOr(0));
attempt(fn () => [$channel->discardUnreadable(), $channel->countUnreadable()]);
attempt(fn () => $channel->recvMany(4, 1));
attempt(fn () => $channel->recvMany(3, 1));
attempt(fn () => $channel->recv()->value());
attempt(fn () => $channel->recv()->value());
$held = $channel->recv();
attempt($held->value(...));
attempt(fn () => [count($channel), $channel->countUnreadable()]);
attempt(fn () => $map->pop('k'));
attempt(fn () => $map->swap('k', 1));
attempt($once->get(...));

echo "-- with the enum\n";
eval('enum Elsewhere: string { case A = "a"; case B = "b"; case C = "c"; }');
attempt($held->value(...));
unset($held);
$channel->send(9);
attempt(fn () => [$channel->retryUnreadable(), $channel->countUnreadable(), $channel->recvMany(9, 1)]);
attempt(fn () => [$map->pop('k'), $once->get()]);
--EXPECT--
SharedException: The value holds the enum case Elsewhere::D, which is not declared here and could not be autoloaded
[1,0]
SharedException: The value holds the enum case Elsewhere::A, which is not declared here and could not be autoloaded
[1,2,4]
SharedException: The value holds the enum case Elsewhere::B, which is not declared here and could not be autoloaded
6
SharedException: The value holds the enum case Elsewhere::C, which is not declared here and could not be autoloaded
[0,2]
SharedException: The value holds the enum case Elsewhere::A, which is not declared here and could not be autoloaded
SharedException: The value holds the enum case Elsewhere::A, which is not declared here and could not be autoloaded
SharedException: The value holds the enum case Elsewhere::A, which is not declared here and could not be autoloaded
-- with the enum
"c"
[2,0,["a","b",9]]
["a","a"]
