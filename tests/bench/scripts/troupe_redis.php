<?php

use OxPHP\Shared\{Channel, Counter, Map, Registry};
use Troupe\Concurrent\Executors;

require __DIR__ . '/measure.php';

/** A workload that shares its operations among as many fibers as its size says. */
function by_clients(Closure $is_right): Closure
{
    return static function (int $count, int $clients) use ($is_right): int {
        $client = static function () use ($is_right, $count, $clients): int {
            for ($right = $n = 0; $n < $count / $clients; $n++) {
                $right += (int) $is_right();
            }
            return $right;
        };
        $running = array_map(static fn () => Executors::common()->submit($client), range(1, $clients));
        return array_sum(array_map(static fn ($future) => $future->get(), $running));
    };
}

$counter = Registry::counter('counter', static fn () => new Counter());
$map = Registry::map('map', static fn () => new Map());
$map->set('key', 'xxx');
$channel = Registry::channel('channel', static fn () => new Channel(1024));

measure([
    'add' => by_clients(static fn () => $counter->add() > 0),
    'get' => by_clients(static fn () => $map->get('key') === 'xxx'),
    'channel' => by_clients(static fn () => $channel->send('xxx')->isOk() && $channel->recv()->value() === 'xxx'),
]);
