<?php

// Troupe runs this once on each worker. The adapter comes with Troupe, unless Composer has it.

declare(strict_types=1);

use Symfony\Component\Dotenv\Dotenv;

$project = dirname(__DIR__);
if (!is_file("$project/vendor/autoload.php")) {
    throw new RuntimeException('The dependencies are not installed: run "composer install"');
}
require "$project/vendor/autoload.php";

$hasDotenv = is_file("$project/.env") || is_file("$project/.env.dist") || is_file("$project/.env.local.php");
if ($hasDotenv && class_exists(Dotenv::class)) {
    (new Dotenv())->bootEnv("$project/.env");
}
$environment = $_SERVER['APP_ENV'] ?? 'prod';
$debug = filter_var($_SERVER['APP_DEBUG'] ?? $environment !== 'prod', FILTER_VALIDATE_BOOL);

Troupe\Adapters\Symfony::serve(new App\Kernel($environment, $debug));
