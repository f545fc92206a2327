<?php

declare(strict_types=1);

namespace Troupe\Services;

/**
 * A `Daemon` cannot be run as it is written.
 *
 * @winter Process\Daemon\DaemonConfigException
 */
class DaemonConfigException extends \RuntimeException
{
}
