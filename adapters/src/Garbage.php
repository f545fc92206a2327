<?php

declare(strict_types=1);

namespace Troupe\Adapters;

/** What a request has left behind. Its destructors run in one place, so that a reset can follow them. */
final class Garbage
{
    /**
     * Keeps values that nothing else may hold until `collect()`.
     *
     * @param list<mixed> $values
     */
    public static function add(array $values): void
    {
        $cycle = new \stdClass();
        $cycle->holds = [$cycle, $values];
    }

    /**
     * Left to PHP, an object in a cycle would keep its locks and connections for thousands of requests.
     *
     * @return bool whether any destructor ran
     */
    public static function collect(): bool
    {
        $before = gc_status()['destructor_time'];
        gc_collect_cycles();
        return gc_status()['destructor_time'] !== $before;
    }
}
