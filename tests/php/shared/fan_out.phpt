--TEST--
Each item reaches one of several tasks, which answer on the channel that it carries
--FILE--
<?php
require __DIR__ . "/attempt.inc";
use OxPHP\Shared\Channel;

$work = new Channel(4);
$consumers = [];
for ($n = 0; $n < 4; $n++) {
    $consumers[] = oxphp_async(function () use ($work) {
        for ($handled = 0; ($job = $work->recv())->isOk(); $handled++) {
            [$number, $replies] = $job->value();
            $replies->send($number * 2);
        }
        return $handled;
    });
}
$replies = new Channel(2);
$collector = oxphp_async(fn () => $replies->recvMany(2000, PHP_INT_MAX));
echo $work->sendMany(array_map(fn ($n) => [$n, $replies], range(1, 2000)), PHP_INT_MAX), "\n";
$work->close();
$doubled = oxphp_async_await($collector);
sort($doubled);
var_dump($doubled === range(2, 4000, 2), array_sum(array_map('oxphp_async_await', $consumers)));
--EXPECT--
2000
bool(true)
int(2000)
