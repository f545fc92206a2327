<?php

require __DIR__ . '/kernel.php';

Troupe\Adapters\Symfony::boot(new App\Kernel('prod', false));
