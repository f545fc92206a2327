--TEST--
A map compares handles by their object, and cannot hold itself
--FILE--
<?php
require __DIR__ . "/attempt.inc";
use OxPHP\Shared\{Counter, Map};

[$m, $c] = [new Map(), new Counter()];
attempt(fn () => [$m->compareAndSet('c', null, [$c]), $m->compareAndSet('c', [new Counter()], 1), $m->compareAndSet('c', [$c], null)]);
try { $m->set('a', [$m]); } catch (OxPHP\Shared\CycleException) { echo "cycle\n"; }
--EXPECT--
[true,false,true]
cycle
