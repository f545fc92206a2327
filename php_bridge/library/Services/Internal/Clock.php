<?php

declare(strict_types=1);

namespace Troupe\Services\Internal;

final class Clock
{
    /** In seconds. It never goes back. */
    public static function now(): float
    {
        return hrtime(true) / 1e9;
    }
}
