<?php

declare(strict_types=1);

namespace Troupe\Services;

/**
 * A process that is running, as it was when this was asked for.
 *
 * @winter Process\ProcessStatus
 */
final class ProcessStatus
{
    /**
     * @param int $pid The server's.
     * @param int $startedAt A Unix time.
     */
    public function __construct(
        public readonly int $pid,
        public readonly string $className,
        public readonly Activity $activity,
        public readonly int $startedAt,
        public readonly bool $isStopping,
    ) {
    }
}
