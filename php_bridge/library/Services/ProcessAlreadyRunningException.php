<?php

declare(strict_types=1);

namespace Troupe\Services;

/**
 * A class runs once on a host.
 *
 * @winter Process\ProcessAlreadyRunningException
 */
class ProcessAlreadyRunningException extends \RuntimeException
{
}
