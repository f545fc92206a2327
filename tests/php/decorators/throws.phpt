--TEST--
What a decorator throws reaches the caller, in order
--EXIT--
3
--FILE--
<?php
require __DIR__ . '/log.inc';

#[Log('a'), Log('b', 'before'), Log('c')] function refused(): void { echo "body\n"; }
#[Log('a', 'after'), Log('b', 'after')] function failing(): never { throw new Exception('body'); }
#[Log('a', 'after')] function returning(): array { try { return range(1, 2); } catch (Throwable) { echo "inner\n"; } }
#[Log([])] function misdeclared(): void { echo "body\n"; }
#[Log('a'), Log('b', 'exit')] function exiting(): never { throw new Exception('body'); }
#[Log('outer')] function outer(): void { exiting(); }

attempt(refused(...));
attempt(failing(...));
attempt(returning(...));
attempt(fn (): array => array_map(returning(...), [1, 2]));
attempt(misdeclared(...));
attempt(outer(...));
--EXPECTF--
a> refused []
b> refused []
a< none
caught OxPHP\Decorator\RejectedException: before b
a> failing []
b> failing []
b< none
a< none
caught LogicException: after a
caught LogicException: after b
caught Exception: body
a> returning []
a< [1,2]
caught LogicException: after a
a> returning [1]
a< [1,2]
caught LogicException: after a
caught TypeError: Log::__construct(): Argument #1 ($tag) must be of type string, array given%S
outer> outer []
a> exiting []
b> exiting []
b< none
