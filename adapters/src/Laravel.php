<?php

declare(strict_types=1);

namespace Troupe\Adapters;

use Illuminate\Contracts\Http\Kernel;
use Illuminate\Foundation\Application;
use Illuminate\Http\Request;

/** After each request, puts the application back as it was when it had booted. */
final class Laravel extends Adapter
{
    /** The framework's classes whose static properties a request may change. */
    private const STATICS = [
        \Illuminate\Console\Application::class,
        \Illuminate\Container\Container::class,
        \Illuminate\Database\Eloquent\Model::class,
        \Illuminate\Database\Eloquent\Relations\Relation::class,
        \Illuminate\Http\Resources\Json\JsonResource::class,
        \Illuminate\Pagination\AbstractPaginator::class,
        \Illuminate\Queue\Queue::class,
        \Illuminate\Support\Facades\Facade::class,
        \Illuminate\Support\Once::class,
        \Illuminate\Support\Str::class,
        \Illuminate\View\Component::class,
        \Symfony\Component\HttpFoundation\Request::class,
    ];

    /** What holds connections, which outlive a request. */
    private const SPARED = [
        \Illuminate\Database\Connection::class,
        \Illuminate\Database\DatabaseManager::class,
        \Illuminate\Redis\Connections\Connection::class,
        \Illuminate\Redis\RedisManager::class,
    ];

    private readonly Snapshot $booted;

    private function __construct(private readonly Application $app, private readonly Kernel $kernel)
    {
        // A service that is first resolved in a request ends with it.
        foreach (['db', 'db.transactions', 'redis'] as $service) {
            if ($app->bound($service)) {
                $app->make($service);
            }
        }
        foreach ($app['router']->getRoutes()->getRoutes() as $route) {
            (fn (): mixed => $this->compileRoute())->call($route);
        }
        $this->booted = new Snapshot($app, self::STATICS, self::SPARED);
    }

    /** Boots the application, and serves requests until the worker retires. */
    public static function serve(Application $app): void
    {
        (new self($app, self::boot($app)))->run();
    }

    /** Boots the application with no request, as `async.bootstrap` needs. */
    public static function boot(Application $app): Kernel
    {
        $kernel = $app->make(Kernel::class);
        $app->instance('request', Request::create('/'));
        $kernel->bootstrap();
        return $kernel;
    }

    protected function handle(): void
    {
        $request = Request::capture();
        $response = $this->kernel->handle($request);
        $response->send();
        $this->kernel->terminate($request, $response);
    }

    protected function reset(): void
    {
        $locale = $this->app->getLocale();
        $databases = $this->app['config']['database.connections'];
        $connections = $this->app->bound('db') ? $this->app['db']->getConnections() : [];
        foreach ($connections as $connection) {
            $connection->rollBack(0);
            $connection->flushQueryLog();
            $connection->forgetRecordModificationState();
        }

        $this->booted->restore();

        // A request that pointed a connection elsewhere, at a tenant say, must not pass it on.
        if ($databases !== $this->app['config']['database.connections']) {
            foreach (array_keys($connections) as $name) {
                $this->app['db']->purge($name);
            }
        }
        // Carbon, for one, follows the locale by an event.
        if ($locale !== $this->app->getLocale()) {
            $this->app->setLocale($this->app->getLocale());
            $this->booted->restore();
        }
    }
}
