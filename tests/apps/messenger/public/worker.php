<?php

require __DIR__ . '/../kernel.php';

Troupe\Adapters\Symfony::serve(new App\Kernel('prod', false));
