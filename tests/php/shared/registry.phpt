--TEST--
A key is bound once, and a factory that fails leaves it free
--FILE--
<?php
require __DIR__ . "/attempt.inc";
use OxPHP\Shared\{Counter, Map, Registry};

attempt(fn () => Registry::map('k', fn () => throw new Exception('no')));
attempt(fn () => Registry::map('k', fn () => new Counter()));
attempt(fn () => Registry::map('k', fn () => Registry::map('k', fn () => new Map())));
Registry::counter('k', fn () => new Counter(7));
attempt(fn () => [Registry::global('k', fn () => 0)->get(), Registry::keys(), Registry::count()]);
attempt(fn () => Registry::map('k', fn () => new Map()));
attempt(fn () => [Registry::remove('k'), Registry::remove('k'), Registry::memoryUsage()]);
attempt(fn () => Registry::remove(''));
--EXPECT--
Exception: no
TypeException: Registry::map(): the factory must return Map, OxPHP\Shared\Counter returned
DeadlockException: Registry::map(): reentrant get-or-create of "k" from its own factory
[7,["k"],1]
TypeException: Registry::map(): "k" is bound to OxPHP\Shared\Counter
[true,false,0]
InvalidArgumentException: Registry::remove(): $key must not be empty
