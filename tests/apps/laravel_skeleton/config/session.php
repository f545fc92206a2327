<?php

return [
    'driver' => 'file',
    'files' => storage_path('framework/sessions'),
    'cookie' => 'session',
    'lifetime' => 120,
    'expire_on_close' => false,
    'lottery' => [0, 100],
    'path' => '/',
    'domain' => null,
];
