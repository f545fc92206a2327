<?php

use Swoole\Thread;
use Swoole\Thread\Map;
use Swoole\Thread\Queue;

require __DIR__ . '/measure.php';

$channel = static function (int $count): int {
    $jobs = new Queue();
    $result = new Queue();
    $consumer = new Thread(__DIR__ . '/swoole_consumer.php', $jobs, $count, $result);
    for ($n = 0; $n < $count; $n++) {
        $jobs->push(['id' => $n, 'url' => 'https://example.test/job'], Queue::NOTIFY_ONE);
    }
    $consumer->join();
    return $result->pop();
};

measure([
    'channel' => $channel,
    // Its queue has no batch call.
    'batches' => $channel,
    'executor' => static function (int $count): int {
        Swoole\Coroutine\run(static function () use ($count, &$right): void {
            $start = static function (int $n): Swoole\Coroutine\Channel {
                $result = new Swoole\Coroutine\Channel(1);
                Swoole\Coroutine::create(static fn () => $result->push(2 * $n));
                return $result;
            };
            $right = in_waves($count, 1, $start, static fn ($result) => $result->pop());
        });
        return $right;
    },
    'map' => static function (int $count, int $keys): int {
        $map = new Map();
        for ($n = 0; $n < $keys; $n++) {
            $map["key$n"] = $n;
        }
        for ($right = $n = 0; $n < $count; $n++) {
            $right += (int) ($map['key' . $n % $keys] === $n % $keys);
        }
        return $right;
    },
]);
