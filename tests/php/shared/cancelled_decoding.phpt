--TEST--
A receiver that is cancelled while it loads an item's enum leaves the item in the channel
--STORES--
--FILE--
<?php
require __DIR__ . "/attempt.inc";

use OxPHP\Shared\Channel;

$channel = stored(new Channel(4));
$loading = new Channel(1);

foreach (['one', 'many'] as $how) {
    $receiver = oxphp_async(function () use ($channel, $loading, $how) {
        spl_autoload_register(function () use ($loading) {
            $loading->send(true);
            oxphp_sleep(3600);
        });
        return $how === 'one' ? $channel->recv()->value() : $channel->recvMany(1, 60000);
    });
    eval("enum $how: string { case A = 'a'; }");
    $channel->send($how::A);
    $loading->recv();
    try {
        oxphp_async_await($receiver, 0.001);
    } catch (OxPHP\Async\TimeoutException) {
        attempt(fn () => [$channel->recv()->value(), $channel->countUnreadable()]);
    }
}
--EXPECT--
["a",0]
["a",0]
