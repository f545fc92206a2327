<?php

declare(strict_types=1);

namespace Troupe\Adapters;

use Troupe\Jobs\Job;
use Troupe\Jobs\Queue;

/** How the frameworks' drivers reach Troupe's queues. */
final class Queues
{
    /** Seconds for which a job of another kind is kept out of a framework's way. */
    private const SET_ASIDE = 60;

    public static function named(string $name): Queue
    {
        if (!class_exists(Queue::class, false)) {
            throw new \RuntimeException('Only Troupe can reach its queues. Run this script with `troupe run`.');
        }
        return Queue::named($name);
    }

    /** Claims the next job that names `$call`. */
    public static function take(string $name, string $call): ?Job
    {
        $queue = self::named($name);
        while (($job = $queue->take()) && $job->call !== $call) {
            $job->release(self::SET_ASIDE);
        }
        return $job;
    }
}
