--TEST--
Decorators work under the function JIT
--INI--
opcache.jit=function
opcache.jit_buffer_size=32M
--FILE--
<?php
require __DIR__ . '/log.inc';

#[Quiet] function doubled(int $n): int { return $n * 2; }
#[Quiet] function sum(int $n): string { for ($i = 0, $sum = 0; $i < $n; $i++) { $sum += $i; } return "=$sum"; }
#[Log(fails: 'after')] function spoilt(int $n): array { return [$n]; }

function run(): void {
    $arrow = #[Quiet] fn (int $n): int => -$n;
    $expected = [];
    for ($n = 0; $n < 500; $n++) {
        doubled($n);
        array_push($expected, $n * 2, doubled($n + 1));
    }
    for ($n = 0; $n < 500; $n++) {
        sum($n);
        $arrow($n);
        array_push($expected, '=' . $n * ($n - 1) / 2, -$n);
    }
    var_dump(Quiet::$results === $expected);

    ob_start();
    for ($n = $caught = 0; $n < 500; $n++) {
        try { $n % 2 ? spoilt($n) : $kept = spoilt($n); } catch (LogicException) { $caught++; }
    }
    ob_end_clean();
    var_dump($caught);
}
run();
--EXPECT--
bool(true)
int(500)
