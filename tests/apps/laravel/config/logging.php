<?php

use Monolog\Handler\{BufferHandler, StreamHandler};

return [
    'default' => 'php',
    'channels' => [
        'php' => ['driver' => 'errorlog'],
        'buffered' => [
            'driver' => 'custom',
            'via' => fn () => new Monolog\Logger('buffered', [new BufferHandler(new StreamHandler(base_path('buffered.log')))]),
        ],
    ],
];
