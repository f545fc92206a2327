<?php

use OxPHP\Shared\Channel;
use OxPHP\Shared\Map;

require __DIR__ . '/measure.php';

$start = static fn (int $n) => oxphp_async(static fn (int $n) => 2 * $n, $n);
$collect = static fn (int $promise) => oxphp_async_await($promise);

measure([
    'tasks' => static fn (int $count, int $width) => in_waves($count, $width, $start, $collect),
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
    // Each item goes to the receiver that has waited longest, which then joins the line again.
    'waiters' => static function (int $count, int $waiters): int {
        [$jobs, $results] = [new Channel(1), new Channel(1)];
        $relay = static function () use ($jobs, $results): void {
            while (($job = $jobs->recv())->isOk()) {
                $results->send($job->value());
            }
        };
        $relays = array_map(static fn () => oxphp_async($relay), range(1, $waiters));
        for ($right = $n = 0; $n < $count; $n++) {
            $right += (int) ($jobs->send($n)->isOk() && $results->recv()->value() === $n);
        }
        $jobs->close();
        oxphp_async_await_all($relays);
        return $right;
    },
    'executor' => static fn (int $count) => in_waves(
        $count,
        1,
        static fn (int $n) => Troupe\Concurrent\Executors::common()->submit(static fn () => 2 * $n),
        static fn ($future) => $future->get(),
    ),
    'map' => static function (int $count, int $keys): int {
        $map = new Map();
        for ($n = 0; $n < $keys; $n++) {
            $map->set("key$n", $n);
        }
        for ($right = $n = 0; $n < $count; $n++) {
            $right += (int) ($map->get('key' . $n % $keys) === $n % $keys);
        }
        return $right;
    },
]);
