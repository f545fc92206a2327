--TEST--
A cancelled wait throws AsyncException, and leaves the channel as it was
--STORES--
--FILE--
<?php
require __DIR__ . "/attempt.inc";
use OxPHP\Shared\Channel;

$empty = stored(new Channel(1));
$full = stored(new Channel(1));
$full->send('first');
$log = stored(new Channel(1));

foreach (['recv' => [$empty, []], 'send' => [$full, ['second']]] as $method => [$channel, $arguments]) {
    $task = oxphp_async(function () use ($channel, $method, $arguments, $log) {
        try {
            $log->send('waiting');
            $channel->$method(...$arguments);
        } catch (Throwable $thrown) {
            $log->send($thrown::class);
        }
    });
    $log->recv();
    try {
        oxphp_async_await($task, 0.01);
    } catch (OxPHP\Async\TimeoutException) {
        echo $method, ': ', $log->recv()->value(), "\n";
    }
}
$empty->send('kept');
echo json_encode([$empty->recvMany(5, 1), $full->recvMany(5, 1), $empty->isClosed()]);
--EXPECT--
recv: OxPHP\Async\AsyncException
send: OxPHP\Async\AsyncException
[["kept"],["first"],false]
