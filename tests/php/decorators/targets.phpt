--TEST--
Which code a decorator covers
--FILE--
<?php
require __DIR__ . '/log.inc';

trait Plain { public function plain(): void {} #[Log('own')] public function marked(): void {} }
#[Log('trait')] trait Guarded { public function guarded(): void {} }
trait Wrapper { use Guarded { guarded as alias; } public function beside(): void {} }
abstract class Base { public function inherited(): void {} #[Log] abstract public function declared(): void; }
#[Log('class')] class Whole extends Base {
    use Plain;
    public function declared(): void { (function (): void {})(); }
}
final class Child extends Whole { use Wrapper; public function added(): void {} }
#[Log] enum Suit { case Hearts; public function label(): string { return $this->name; } }
final class Hooked {
    public array $list = [] { #[Log] &get => $this->list; }
    public int $short = 0 { #[Log] get => $this->short + 1; #[Log] set => $value * 2; }
    public int $long { #[Log] get { return 4; } }
}

foreach (['plain', 'marked', 'inherited', 'declared', 'guarded', 'alias', 'beside', 'added'] as $name) {
    (new Child())->$name();
}
Suit::Hearts->label();
$hooked = new Hooked();
$hooked->short = 2;
$hooked->list[] = 1;
echo $hooked->short + $hooked->long + count($hooked->list), "\n";

$step = 1;
$outer = #[Log('outer')] fn (int $a): Closure => #[Log('inner')] fn (int $b): int => $a + $b + $step;
$inner = $outer(1);
echo $inner(2), json_encode((new ReflectionFunction($inner))->getClosureUsedVariables()), "\n";
attempt(#[Log('never', 'before')] fn (): never => exit('body'));
--EXPECT--
class> Whole::marked []
own> Whole::marked []
own< null
class< null
class> Whole::declared []
class< null
trait> Child::guarded []
trait< null
trait> Child::alias []
trait< null
> Suit::label []
< "Hearts"
> Hooked::$short::set [2]
< null
> Hooked::$list::get []
< []
> Hooked::$short::get []
< 5
> Hooked::$long::get []
< 4
> Hooked::$list::get []
< [1]
10
outer> {closure} [1]
outer< {}
inner> {closure} [2]
inner< 4
4{"a":1,"step":1}
never> {closure} []
caught OxPHP\Decorator\RejectedException: before never
