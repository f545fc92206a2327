<?php

return [
    'default' => env('QUEUE_CONNECTION', 'troupe'),
    'connections' => [
        'patient' => ['driver' => 'troupe', 'queue' => 'mail', 'tries' => 2, 'timeout' => 0.8, 'after_commit' => true],
        'database' => ['driver' => 'database', 'connection' => 'mariadb', 'table' => 'jobs', 'queue' => 'default'],
        'redis' => ['driver' => 'redis', 'connection' => 'default', 'queue' => 'default', 'retry_after' => 90],
    ],
    'failed' => ['driver' => 'database-uuids', 'database' => 'main', 'table' => 'failed_jobs'],
];
