<?php

// Troupe runs this once on each worker. The adapter comes with Troupe, unless Composer has it.

declare(strict_types=1);

if (!is_file(dirname(__DIR__) . '/vendor/autoload_runtime.php')) {
    throw new RuntimeException('The dependencies are not installed: run "composer install"');
}
$_SERVER['APP_RUNTIME'] = Troupe\Adapters\SymfonyRuntime::class;

return require __DIR__ . '/index.php';
