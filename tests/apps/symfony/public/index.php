<?php

require __DIR__ . '/../kernel.php';

$kernel = new App\Kernel('prod', false);
$request = Symfony\Component\HttpFoundation\Request::createFromGlobals();
$kernel->terminate($request, $kernel->handle($request)->send());
