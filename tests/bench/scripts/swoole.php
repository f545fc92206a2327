<?php

use Swoole\Thread;
use Swoole\Thread\Queue;

require __DIR__ . '/measure.php';

measure([
    'channel' => static function (int $count): int {
        $jobs = new Queue();
        $result = new Queue();
        $consumer = new Thread(__DIR__ . '/swoole_consumer.php', $jobs, $count, $result);
        for ($n = 0; $n < $count; $n++) {
            $jobs->push(['id' => $n, 'url' => 'https://example.test/job'], Queue::NOTIFY_ONE);
        }
        $consumer->join();
        return $result->pop();
    },
]);
