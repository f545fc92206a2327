--TEST--
A decorator sees the arguments and the result of every kind of call
--FILE--
<?php
require __DIR__ . '/log.inc';

#[Log] function coerced(int $a, int $b = 2, int $c = 3): string { return $a + $b + $c; }
#[Log] function nothing(): void {}
#[Log] function &first(array &$list): int { return $list[0]; }
#[Log] function rest(int ...$all): int { return count($all); }
#[Log] function wrong(): int { return [][0] ?? 'x'; }
#[Log] function overruled(): int { try { return 1; } finally { return 2; } }
final class Thing {
    #[Log] public function __construct(public int $size) {}
    #[Log] public static function make(): int { return 1; }
    #[Log] public function __toString(): string { return 'thing'; }
    #[Log] public function __call(string $name, array $arguments): string { return $name; }
    #[Log] public function __destruct() {}
}

coerced('1');
coerced(1, c: 5);
nothing();
$list = [1];
$place = &first($list);
$place = 9;
echo $list[0], "\n";
rest(1, 2, more: 3);
attempt(wrong(...));
overruled();
array_map('coerced', [4]);
Thing::make(...)();
$thing = new Thing(7);
strlen($thing);
$thing->missing();
$thing = null;
(#[Log] function (int $n): int { return $n; })(1);
$fiber = new Fiber(#[Log] function (): int { return Fiber::suspend(); });
$fiber->start();
$fiber->resume(8);
--EXPECT--
> coerced [1]
< "6"
> coerced [1,2,5]
< "8"
> nothing []
< null
> first [[1]]
< 1
9
> rest [1,2,3]
< 3
> wrong []
< none
caught TypeError: wrong(): Return value must be of type int, string returned
> overruled []
< 2
> coerced [4]
< "9"
> Thing::make []
< 1
> Thing::__construct [7]
< null
> Thing::__toString []
< "thing"
> Thing::__call ["missing",[]]
< "missing"
> Thing::__destruct []
< null
> {closure} [1]
< 1
> {closure} []
< 8
