<?php

require __DIR__ . '/../kernel.php';
require getenv('ADAPTERS') . '/autoload.php';
require 'Symfony/Component/Dotenv/autoload.php';

(new Symfony\Component\Dotenv\Dotenv())->load(__DIR__ . '/../.env');
Troupe\Adapters\Symfony::serve(new App\Kernel('prod', (bool) getenv('APP_DEBUG')));
