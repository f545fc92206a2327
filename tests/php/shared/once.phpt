--TEST--
A Once runs one factory, and resets or is poisoned when that fails
--FILE--
<?php
require __DIR__ . "/attempt.inc";
use OxPHP\Shared\{Channel, Once};

$once = new Once();
attempt($once->get(...));
attempt(fn () => $once->getOrInit(fn () => throw new LogicException('own')));
attempt(fn () => $once->getOrInit(fn () => new stdClass()));
attempt(fn () => $once->getOrInit(fn () => $once->getOrInit(fn () => 1)));
attempt(fn () => $once->getOrInit(fn () => [$once->status()->name, $once->trySet(1)]));
attempt(fn () => [$once->status()->name, $once->trySet(2), $once->get()]);

$once = new Once(Once\FailureMode::Poison);
attempt(fn () => oxphp_async_await(oxphp_async(fn () => $once->getOrInit(fn () => eval('function strlen() {}')))));
echo $once->status()->name, "\n";
attempt(fn () => $once->getOrInit(fn () => throw new LogicException('own', 7)));
attempt(fn () => $once->trySet(1));
try {
    $once->get();
} catch (OxPHP\Shared\PoisonedException $thrown) {
    echo $thrown->getCode(), "\n";
}

$once = new Once();
$runs = new Channel(20);
$tasks = array_map(fn ($number) => oxphp_async(fn () => $once->getOrInit(function () use ($runs, $number) {
    $runs->send(1);
    oxphp_usleep(2000);
    return $number;
})), range(1, 20));
echo count(array_unique(oxphp_async_await_all($tasks))), ' ', count($runs);
--EXPECTF--
UninitializedException: Once::get(): it has no value yet
LogicException: own
TypeException: Once::getOrInit(): an object of class stdClass cannot be shared
DeadlockException: Once::getOrInit(): reentrant call: %s
["Pending",false]
["Ready",false,["Pending",false]]
AsyncException: %sCannot redeclare%s
Uninitialized
LogicException: own
PoisonedException: Once is poisoned by LogicException: own
7
1 1
