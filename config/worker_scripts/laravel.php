<?php

// Troupe runs this once on each worker. The adapter comes with Troupe, unless Composer has it.

declare(strict_types=1);

$project = dirname(__DIR__);
if (!is_file("$project/vendor/autoload.php")) {
    throw new RuntimeException('The dependencies are not installed: run "composer install"');
}
require "$project/vendor/autoload.php";

Troupe\Adapters\Laravel::serve(require "$project/bootstrap/app.php");
