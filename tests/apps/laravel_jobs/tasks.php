<?php

$app = require __DIR__ . '/bootstrap/app.php';
Troupe\Adapters\Laravel::boot($app);
