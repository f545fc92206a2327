<?php

return [
    'default' => 'main',
    'connections' => [
        'main' => ['driver' => 'sqlite', 'database' => base_path('users.sqlite')],
        'timed' => ['driver' => 'sqlite', 'database' => ':memory:'],
    ],
];
