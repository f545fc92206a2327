<?php

return [
    'driver' => 'file',
    'files' => sys_get_temp_dir(),
    'cookie' => 'session',
    'lifetime' => 120,
    'expire_on_close' => false,
    'encrypt' => false,
    'lottery' => [0, 100],
    'path' => '/',
    'domain' => null,
    'secure' => false,
];
