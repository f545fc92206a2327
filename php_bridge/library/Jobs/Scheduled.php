<?php

declare(strict_types=1);

namespace Troupe\Jobs;

/**
 * Runs a public method on a schedule. Give one of `$fixedDelay`, `$fixedRate` and `$cron`. Times are
 * seconds.
 *
 * @winter Schedule\Scheduled
 */
#[\Attribute(\Attribute::TARGET_METHOD | \Attribute::IS_REPEATABLE)]
final class Scheduled
{
    public function __construct(
        public ?float $fixedDelay = null,
        public ?float $fixedRate = null,
        public float $initialDelay = 0.0,
        public ?string $cron = null,
        public ?string $zone = null,
    ) {
    }
}
