<?php

declare(strict_types=1);

namespace Troupe\Adapters;

use Symfony\Component\HttpKernel\Kernel;
use Symfony\Component\Runtime\Runner\ClosureRunner;
use Symfony\Component\Runtime\RunnerInterface;
use Symfony\Component\Runtime\SymfonyRuntime as StockRuntime;

/** Runs a stock `public/index.php` in worker mode. Anywhere else it is Symfony's own runtime. */
class SymfonyRuntime extends StockRuntime
{
    public function getRunner(?object $application): RunnerInterface
    {
        // FPM and the command line may be another PHP.
        if (!function_exists('oxphp_is_worker') || !oxphp_is_worker()) {
            return parent::getRunner($application);
        }
        if (!$application instanceof Kernel) {
            throw new \LogicException(sprintf(
                'In worker mode, the function in %s must return a %s, not %s',
                $_SERVER['SCRIPT_FILENAME'],
                Kernel::class,
                get_debug_type($application),
            ));
        }
        return new ClosureRunner(static fn () => Symfony::serve($application));
    }
}
