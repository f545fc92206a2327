<?php

declare(strict_types=1);

namespace Troupe\Services;

/**
 * After which exits a daemon's worker is started again.
 *
 * @winter Process\Daemon\RestartMode
 */
enum RestartMode
{
    case ALWAYS;
    case ON_FAILURE;
    case NEVER;
}
