--TEST--
A map's keys, conditions, batches, limit and expiry
--STORES--
--FILE--
<?php
require __DIR__ . "/attempt.inc";
use OxPHP\Shared\Map;

$m = stored(new Map(3));
$m->set(1, 'int');
attempt(fn () => [$m->setIfAbsent('1', 0.0), $m->setIfAbsent('1', 5), $m->get(1), $m->swap(1, 2), $m->get(1)]);
attempt(fn () => [$m->compareAndSet('1', 0, 1), $m->compareAndSet('1', -0.0, NAN), $m->compareAndSet('1', NAN, 1)]);
attempt(fn () => [$m->compareAndSet('c', null, [7]), $m->compareAndSet('c', ['7'], 1)]);
attempt(fn () => $m->set('full', 1));
attempt(fn () => [$m->compareAndSet('c', [7], null), $m->pop(1), $m->remove(1), $m->clear()]);
attempt(fn () => $m->setMany((function () { yield 'a' => 1; yield 'b' => 2; yield 'c' => null; })()));
attempt(fn () => $m->get(1.5));
attempt(fn () => $m->set('a', 1, ttlMs: 0));
$lazy = $m->getMany(['b', 'x', 'a']);
$m->set('a', 9);
attempt(fn () => iterator_to_array($lazy));
$m->forEach(function () use ($m) { echo $m->removeMany(['a', 'b']), " removed\n"; });
$m->set('t', 1, ttlMs: 20);
$m->get('t');
oxphp_usleep(21_000);
attempt(fn () => [$m->get('t'), $m->count(), $m->maxEntries()]);
--EXPECT--
[null,0,"int","int",2]
[false,true,false]
[true,false]
CapacityException: Map::set(): the map already has 3 keys ($maxEntries)
[true,2,false,1]
TypeException: Map::setMany(): null cannot be stored: it stands for an absent key
TypeException: Map::get(): a key must be int or string, float given
TypeException: Map::set(): $ttlMs must be an int > 0, or null
{"b":2,"a":9}
2 removed
[null,0,3]
