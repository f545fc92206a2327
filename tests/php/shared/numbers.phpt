--TEST--
Atomic and Flag
--FILE--
<?php
require __DIR__ . "/attempt.inc";
use OxPHP\Shared\{Atomic, Flag, Ordering};

[$a, $f] = [new Atomic(6), new Flag()];
attempt(fn () => [$a->fetchAdd(2), $a->fetchSub(1), $a->fetchAnd(5), $a->fetchOr(3), $a->fetchXor(1), $a->swap(1), $a->compareAndSet(1, 2, failure: Ordering::Acquire), $a->load()]);
attempt(fn () => [$f->swap(true), $f->compareAndSet(false, true), $f->store(false), round_trip($f)->load(), round_trip($f)->id() === $f->id()]);
attempt(fn () => $a->load(Ordering::Release));
attempt(fn () => $f->store(true, Ordering::Acquire));
--EXPECT--
[6,8,7,5,7,6,true,2]
[false,false,null,false,true]
InvalidOrderingException: Atomic::load(): Ordering::Release cannot order a load
InvalidOrderingException: Flag::store(): Ordering::Acquire cannot order a store
