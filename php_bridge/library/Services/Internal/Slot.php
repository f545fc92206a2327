<?php

declare(strict_types=1);

namespace Troupe\Services\Internal;

/** One place in a daemon's fleet. */
final class Slot
{
    public bool $isRunning = false;

    /** When its next worker is due. INF while it has one, and if it stays empty. */
    public float $startsAt = 0.0;

    public int $restarts = 0;

    /** It goes when its worker has ended. */
    public bool $isRetiring = false;

    /** Its worker was interrupted for its silence. */
    public bool $wasSilent = false;
}
