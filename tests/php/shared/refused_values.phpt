--TEST--
What cannot be shared is refused, with the cause
--FILE--
<?php
require __DIR__ . "/attempt.inc";
use OxPHP\Shared\Channel;

function nest(mixed $value, int $levels): mixed
{
    for (; $levels > 0; $levels--) {
        $value = [$value];
    }
    return $value;
}

attempt(fn () => round_trip([[new ArrayObject()]]));
attempt(fn () => round_trip(fn () => 1));
attempt(fn () => round_trip(new class {}));
attempt(fn () => round_trip(fopen('php://memory', 'r')));
attempt(fn () => round_trip((new Channel(1))->tryRecv()));

$loop = [str_repeat('x', 100_000)];
$loop['self'] = [&$loop];
attempt(fn () => round_trip($loop));

attempt(fn () => round_trip(nest(1, 512)) === nest(1, 512));
attempt(fn () => round_trip(nest(1, 513)));

// An array that is repeated counts at the depth of each place that it is in.
$repeated = nest(str_repeat('x', 100_000), 300);
attempt(fn () => round_trip([$repeated, nest($repeated, 211)]) === [$repeated, nest($repeated, 211)]);
attempt(fn () => round_trip([$repeated, nest($repeated, 212)]));
--EXPECT--
TypeException: Channel::send(): an object of class ArrayObject cannot be shared
TypeException: Channel::send(): an object of class Closure cannot be shared
TypeException: Channel::send(): an object of class class@anonymous cannot be shared
TypeException: Channel::send(): a resource cannot be shared
TypeException: Channel::send(): an object of class OxPHP\Shared\Channel\RecvResult cannot be shared
TypeException: Channel::send(): a recursive array cannot be shared
true
TypeException: Channel::send(): an array nested more than 512 deep cannot be shared
true
TypeException: Channel::send(): an array nested more than 512 deep cannot be shared
