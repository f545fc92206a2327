<?php

return [
    'env' => 'production',
    'url' => 'https://shop.example',
    'providers' => [
        Illuminate\Bus\BusServiceProvider::class,
        Illuminate\Cache\CacheServiceProvider::class,
        Illuminate\Database\DatabaseServiceProvider::class,
        Illuminate\Filesystem\FilesystemServiceProvider::class,
        Illuminate\Foundation\Providers\ConsoleSupportServiceProvider::class,
        Illuminate\Foundation\Providers\FoundationServiceProvider::class,
        Illuminate\Queue\QueueServiceProvider::class,
        Illuminate\Redis\RedisServiceProvider::class,
        // As package discovery finds it.
        ...json_decode(file_get_contents(getenv('ADAPTERS') . '/composer.json'))->extra->laravel->providers,
        App\Provider::class,
    ],
];
