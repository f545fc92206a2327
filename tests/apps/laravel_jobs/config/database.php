<?php

// The benchmarks give `queue:work` one of the two servers.
$server = ['host' => '127.0.0.1', 'port' => env('STORE_PORT')];

return [
    'default' => 'main',
    'connections' => [
        'main' => ['driver' => 'sqlite', 'database' => base_path('app.sqlite')],
        'mariadb' => ['driver' => 'mysql', 'database' => 'queue', 'username' => 'root'] + $server,
    ],
    'redis' => ['client' => 'phpredis', 'default' => $server],
];
