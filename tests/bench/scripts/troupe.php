<?php

use OxPHP\Shared\Channel;
use OxPHP\Shared\Map;

require __DIR__ . '/measure.php';

$start = static fn (int $n) => oxphp_async(static fn (int $n) => 2 * $n, $n);
$collect = static fn (int $promise) => oxphp_async_await($promise);

measure([
    'task' => static fn (int $count) => in_waves($count, 1, $start, $collect),
    'tasks' => static fn (int $count) => in_waves($count, 50, $start, $collect),
    'channel' => static function (int $count): int {
        $jobs = new Channel(1024);
        $consumer = oxphp_async(static function () use ($jobs, $count): int {
            for ($right = $n = 0; $n < $count; $n++) {
                $right += (int) ($jobs->recv()->value()['id'] === $n);
            }
            return $right;
        });
        for ($n = 0; $n < $count; $n++) {
            $jobs->send(['id' => $n, 'url' => 'https://example.test/job']);
        }
        return oxphp_async_await($consumer);
    },
    'batches' => static function (int $count): int {
        $jobs = new Channel(1024);
        $consumer = oxphp_async(static function () use ($jobs, $count): int {
            for ($right = $n = 0; $n < $count;) {
                foreach ($jobs->recvMany(100, 10_000) as $job) {
                    $right += (int) ($job['id'] === $n++);
                }
            }
            return $right;
        });
        for ($n = 0; $n < $count;) {
            for ($batch = []; count($batch) < 100; $n++) {
                $batch[] = ['id' => $n, 'url' => 'https://example.test/job'];
            }
            $jobs->sendMany($batch, 10_000);
        }
        return oxphp_async_await($consumer);
    },
    'executor' => static fn (int $count) => in_waves(
        $count,
        1,
        static fn (int $n) => Troupe\Concurrent\Executors::common()->submit(static fn () => 2 * $n),
        static fn ($future) => $future->get(),
    ),
    'map' => static function (int $count): int {
        $map = new Map();
        for ($n = 0; $n < 1000; $n++) {
            $map->set("key$n", $n);
        }
        for ($right = $n = 0; $n < $count; $n++) {
            $right += (int) ($map->get('key' . $n % 1000) === $n % 1000);
        }
        return $right;
    },
]);
