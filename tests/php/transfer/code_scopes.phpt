--TEST--
self, static and private members work, wherever the closure is written
--FILE--
<?php
require __DIR__ . '/code.inc';
trait Asks { static function fromTrait() { return fn () => [self::class, static::class]; } }
class Base {
    use Asks;
    private const SECRET = 7;
    public Closure $hooked { get => static fn () => self::SECRET + 1; }
    private static function hidden() { return static::class; }
    function task() { return fn () => [self::SECRET, self::hidden(), self::class]; }
    static function named(int $n) { return [static::class, $n]; }
}
class Child extends Base {}

show((new Child())->task());
show(Child::fromTrait());
show((new Base())->hooked);
show(Closure::bind(fn () => self::SECRET, null, Base::class));
show((new class () extends Base implements Countable {
    const OWN = 'own';
    function count(): int { return 0; }
    function task() { return fn () => [self::OWN, parent::class]; }
})->task());
show(fn () => (new class () extends Base { public $n = 3; })->n);

function triple(int $n) { return 3 * $n; }
show(triple(...), 2);
show(Child::named(...), n: 5);

[$a, $b] = [fn () => 'a', fn () => 'b'];
show($b);
show($a);
--EXPECT--
[7,"Child","Base"]
["Base","Child"]
8
7
["own","Base"]
3
6
["Child",5]
"b"
"a"
