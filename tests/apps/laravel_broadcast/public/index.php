<?php

use Illuminate\Contracts\{Debug\ExceptionHandler, Http\Kernel};

require 'Illuminate/autoload.php';
require __DIR__ . '/../stand_ins.php';
require __DIR__ . '/../classes.php';

$app = new Illuminate\Foundation\Application(dirname(__DIR__));
$app->singleton(Kernel::class, Illuminate\Foundation\Http\Kernel::class);
$app->singleton(ExceptionHandler::class, Illuminate\Foundation\Exceptions\Handler::class);
$app->make(Kernel::class)->handle(Illuminate\Http\Request::capture())->send();
