--TEST--
An enum is autoloaded on receipt, and a result keeps its item until that works
--STORES--
--FILE--
<?php
require __DIR__ . "/attempt.inc";
use OxPHP\Shared\Channel;

$channel = stored(new Channel(1));
oxphp_async_await(oxphp_async(function () use ($channel) {
    eval('enum Late { case A; }');
    $channel->send(['key' => [1, Late::A]]);
}));
$result = $channel->recv();
attempt(fn () => $result->value());
spl_autoload_register($failing = fn () => throw new LogicException('no such file'));
attempt(fn () => $result->value());
spl_autoload_unregister($failing);
spl_autoload_register(fn () => eval('enum Late { case A; }'));
attempt(fn () => $result->value() === ['key' => [1, Late::A]]);
--EXPECT--
SharedException: The value holds the enum case Late::A, which is not declared here and could not be autoloaded
LogicException: no such file
true
