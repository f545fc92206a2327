<?php

declare(strict_types=1);

namespace Troupe\Adapters;

use Illuminate\Contracts\Container\Container;

/** For `Executors::useContainer()`. Laravel's own `has()` denies the classes that it would autowire. */
final class LaravelContainer
{
    public function __construct(private readonly Container $app)
    {
    }

    public function has(string $id): bool
    {
        return $this->app->bound($id) || class_exists($id, false);
    }

    public function get(string $id): mixed
    {
        return $this->app->make($id);
    }
}
