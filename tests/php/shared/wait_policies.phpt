--TEST--
Each wait policy gives its own results, and every accessor agrees with status()
--STORES--
--FILE--
<?php
require __DIR__ . "/attempt.inc";
use OxPHP\Shared\Channel;

function show(object $result): void
{
    $true = array_filter(
        get_class_methods($result),
        fn ($method) => str_starts_with($method, 'is') && $result->$method(),
    );
    echo var_export($result->status(), true), ' ', implode(',', $true), "\n";
}

$channel = stored(new Channel(capacity: 3));
show($channel->tryRecv());
show($channel->recvTimeout(ms: 1));
show($channel->trySend('a'));
show($channel->send(value: 'b'));
show($channel->sendTimeout('c', PHP_INT_MAX));
show($channel->trySend('d'));
show($channel->sendTimeout('e', 1));
var_dump(count($channel), $channel->isClosed(), $channel->close(), $channel->close(), $channel->isClosed());
show($channel->trySend('f'));
show($channel->send('g'));
show($channel->sendTimeout('h', 1));
show($first = $channel->tryRecv());
echo $first->value(), $first->value(), $channel->recv()->valueOr('?'), $channel->recvTimeout(1)->value(), "\n";
show($channel->tryRecv());
show($channel->recv());
show($channel->recvTimeout(PHP_INT_MAX));
attempt(fn () => $channel->recv()->value());
attempt(fn () => $channel->recv()->valueOr(default: ['none']));

$channel = stored(new Channel(1));
$channel->send(null);
attempt(fn () => $channel->recv()->valueOr('null is a value'));
--EXPECT--
\OxPHP\Shared\Channel\RecvStatus::Empty isEmpty
\OxPHP\Shared\Channel\RecvStatus::Timeout isTimeout
\OxPHP\Shared\Channel\SendStatus::Ok isOk
\OxPHP\Shared\Channel\SendStatus::Ok isOk
\OxPHP\Shared\Channel\SendStatus::Ok isOk
\OxPHP\Shared\Channel\SendStatus::Full isFull
\OxPHP\Shared\Channel\SendStatus::Timeout isTimeout
int(3)
bool(false)
bool(true)
bool(false)
bool(true)
\OxPHP\Shared\Channel\SendStatus::Closed isClosed
\OxPHP\Shared\Channel\SendStatus::Closed isClosed
\OxPHP\Shared\Channel\SendStatus::Closed isClosed
\OxPHP\Shared\Channel\RecvStatus::Ok isOk
aabc
\OxPHP\Shared\Channel\RecvStatus::Closed isClosed
\OxPHP\Shared\Channel\RecvStatus::Closed isClosed
\OxPHP\Shared\Channel\RecvStatus::Closed isClosed
SharedException: RecvResult::value(): the result is Closed; check isOk() first, or use valueOr()
["none"]
null
