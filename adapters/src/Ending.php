<?php

declare(strict_types=1);

namespace Troupe\Adapters;

use Troupe\Jobs\Job;

/** A `finally` that also follows `exit()`. A job has no shutdown functions, but its destructors run. */
final class Ending
{
    private function __construct(private ?\Closure $end)
    {
    }

    /** @param \Closure(bool): void $end is told whether `$work` called `exit()` */
    public static function follow(\Closure $work, \Closure $end): void
    {
        $ending = new self($end);
        try {
            $work();
        } finally {
            $ending->end = null;
            $end(false);
        }
    }

    public function __destruct()
    {
        // After a fatal error this runs only as the thread ends, when the job may be running elsewhere.
        if ($this->end && Job::current()) {
            ($this->end)(true);
        }
    }
}
