<?php

declare(strict_types=1);

namespace Troupe\Jobs;

/**
 * A `#[Scheduled]` method cannot be run as it is written.
 *
 * @winter Schedule\ScheduleConfigException
 */
class ScheduleConfigException extends \RuntimeException
{
}
