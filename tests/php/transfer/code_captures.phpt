--TEST--
Captures and static variables are copied at dispatch, and never written back
--FILE--
<?php
require __DIR__ . '/code.inc';
$n = 1;
show(function () use (&$n) {
    $bump = function () use (&$n) { $n++; };
    $bump();
    return $n;
});
echo $n, "\n";

$counter = function () { static $calls = 10; static $made = new ArrayObject([1]); $made = 0; return ++$calls; };
show($counter);
$counter();
$counter();
show($counter);
show($counter);

show(fn () => array_key_exists('absent', get_defined_vars()) ? $absent : 'undefined');
show(fn ($a, $b = 2, ...$rest) => [$a, $b, $rest], 1, extra: 3);
--EXPECT--
2
1
11
13
13
"undefined"
[1,2,{"extra":3}]
