--TEST--
Values come back identical
--STORES--
--FILE--
<?php
require __DIR__ . "/attempt.inc";
use OxPHP\Shared\Channel;

enum Suit: string { case Hearts = 'H' . 'e'; case Spades = 'S'; }
enum Plain { case One; }

$holes = [1, 2, 3];
unset($holes[1]);
$values = [
    null, true, false, 0, PHP_INT_MIN, PHP_INT_MAX, 1.0, INF, '', 'x', "\0\xff\xfe", '12', [], [[]],
    $holes, [1 => 'b', 0 => 'a'], ['k' => 1, 7 => 2, '' => 3, "\xff\0" => 4, -5 => 5, '07' => 6],
    Suit::Hearts, [Plain::One, ['deep' => Suit::Spades]], Channel\SendStatus::Full,
];
foreach ([...$values, $values] as $n => $value) {
    if (round_trip($value) !== $value) {
        echo "value $n changed\n";
    }
}
var_dump(round_trip(-0.0), round_trip(NAN));

$shared = [1];
$copy = round_trip([&$shared, &$shared]);
$copy[0][] = 2;
$copy[] = 'appended';
echo json_encode([$copy, $shared]), "\n";

function random_value(int $depth): mixed
{
    $kind = mt_rand(0, $depth > 0 ? 6 : 3);
    if ($kind < 4) {
        return [mt_rand(), mt_rand() / 7, substr(md5(mt_rand(), true), mt_rand(0, 16)), null][$kind];
    }
    $array = [];
    for ($n = mt_rand(0, 8); $n > 0; $n--) {
        $key = [count($array), mt_rand(-3, 9), chr(mt_rand(97, 99)) . mt_rand(0, 20) . 'z'][mt_rand(0, $kind - 4)];
        $array[$key] = random_value($depth - 1);
    }
    return $array;
}

mt_srand(1);
for ($same = $n = 0; $n < 2000; $n++) {
    $value = random_value(4);
    $same += (int) (round_trip($value) === $value);
}
echo $same;
--EXPECT--
float(-0)
float(NAN)
[[[1,2],[1],"appended"],[1]]
2000
