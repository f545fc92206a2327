<?php

require __DIR__ . '/../kernel.php';
require getenv('ADAPTERS') . '/autoload.php';

Troupe\Adapters\Symfony::serve(new App\Kernel('prod', false));
