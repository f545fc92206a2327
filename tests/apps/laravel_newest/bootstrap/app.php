<?php

use Illuminate\Foundation\Application;

require_once 'Illuminate/autoload.php';
require_once getenv('ADAPTERS') . '/autoload.php';
require_once __DIR__ . '/../classes.php';

return Application::configure(basePath: dirname(__DIR__))
    ->withRouting(web: __DIR__ . '/../routes/web.php', health: '/up')
    ->withMiddleware(function ($middleware) {
        // The provider's routes are in no group.
        $middleware->append((new ReflectionProperty(App\Kernel::class, 'middleware'))->getDefaultValue());
        $middleware->group('web', []);
    })
    ->withExceptions()
    ->create();
