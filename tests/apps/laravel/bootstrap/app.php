<?php

require_once 'Illuminate/autoload.php';
require_once getenv('ADAPTERS') . '/autoload.php';
require_once __DIR__ . '/../classes.php';

$app = new Illuminate\Foundation\Application(dirname(__DIR__));
$app->singleton(Illuminate\Contracts\Http\Kernel::class, App\Kernel::class);
$app->singleton(Illuminate\Contracts\Debug\ExceptionHandler::class, Illuminate\Foundation\Exceptions\Handler::class);

return $app;
