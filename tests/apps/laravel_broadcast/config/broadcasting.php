<?php

return [
    'default' => 'pusher',
    'connections' => ['pusher' => [
        'driver' => 'pusher',
        'app_id' => 'shop',
        'key' => 'key',
        'secret' => 'secret',
        'options' => ['scheme' => 'http', 'host' => '127.0.0.1', 'port' => (int) $_SERVER['SERVER_PORT']],
    ]],
];
