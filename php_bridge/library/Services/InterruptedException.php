<?php

declare(strict_types=1);

namespace Troupe\Services;

/**
 * A stop has ended the `sleep()` of an idle process. Left uncaught, it is a clean exit.
 *
 * @winter Process\InterruptedException
 */
class InterruptedException extends \RuntimeException
{
}
