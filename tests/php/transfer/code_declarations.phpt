--TEST--
A task uses its dispatcher's functions, classes, enums and constants, and no top level runs again
--FILE--
<?php
require __DIR__ . '/code.inc';
require write('library.php', <<<'PHP'
    namespace Shop;
    file_put_contents(__DIR__ . '/runs', 'x', FILE_APPEND);
    const RATE = 20;
    function tax(int $net): int { return $net * RATE / 100; }
    interface Priced { const UNIT = 'cent'; }
    interface Marker {}
    trait Doubles { function twice(): int { return 2 * $this->net; } }
    abstract class Item implements Priced { function __construct(public int $net) {} }
    enum Size: string { case Small = 's'; case Large = 'l'; }
    PHP);
class Book extends Shop\Item implements Shop\Marker { use Shop\Doubles; }
class_alias(Book::class, 'Tome');
define('LIMITS', ['size' => Shop\Size::Large]);
if (getenv('NOT_SET')) {
    function branch() { return 'first'; }
    class Branch { const TAKEN = 'first'; }
} else {
    function branch() { return 'second'; }
    class Branch { const TAKEN = 'second'; }
}

show(fn () => [Shop\tax(50), (new Tome(4))->twice(), Book::UNIT, LIMITS['size']->name, Shop\RATE]);
show(fn () => [branch(), Branch::TAKEN, class_exists('Missing')]);
show(fn (Shop\Size $size) => $size === Shop\Size::Small, Shop\Size::Small);

require write('later.php', 'function later() { return LATE; } const LATE = "late";');
show(fn () => later());
show(function () { require __DIR__ . '/later.php'; return later(); });
show(fn () => run(fn () => run(fn () => [(new Book(1))->twice(), later()])));
echo file_get_contents(__DIR__ . '/runs');
--EXPECT--
[10,8,"cent","Large",20]
["second","second",false]
true
"late"
"late"
[2,"late"]
x
