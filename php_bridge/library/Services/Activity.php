<?php

declare(strict_types=1);

namespace Troupe\Services;

/**
 * Whether a process has work in hand.
 *
 * @winter Process\Activity
 */
enum Activity: string
{
    case IDLE = 'idle';
    case BUSY = 'busy';
}
