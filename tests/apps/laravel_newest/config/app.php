<?php

return [
    'name' => 'clean',
    'greeting' => env('GREETING'),
    'env' => 'production',
    'key' => str_repeat('k', 32),
    'cipher' => 'AES-256-CBC',
    'locale' => 'en',
    'fallback_locale' => 'en',
    'timezone' => 'Asia/Tokyo',
];
