<?php

require __DIR__ . '/measure.php';

$thread = new parallel\Runtime();
$start = static fn (int $n) => $thread->run(static fn (int $n) => 2 * $n, [$n]);
$collect = static fn (parallel\Future $future) => $future->value();

measure([
    'tasks' => static fn (int $count, int $width) => in_waves($count, $width, $start, $collect),
    'channel' => static function (int $count) use ($thread): int {
        $jobs = new parallel\Channel(1024);
        $consumer = $thread->run(static function (parallel\Channel $jobs, int $count): int {
            for ($right = $n = 0; $n < $count; $n++) {
                $right += (int) ($jobs->recv()['id'] === $n);
            }
            return $right;
        }, [$jobs, $count]);
        for ($n = 0; $n < $count; $n++) {
            $jobs->send(['id' => $n, 'url' => 'https://example.test/job']);
        }
        return $consumer->value();
    },
]);
