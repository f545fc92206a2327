<?php

declare(strict_types=1);

namespace Troupe\Adapters;

use Illuminate\Contracts\Http\Kernel;
use Illuminate\Database\Connection;
use Illuminate\Foundation\Application;
use Illuminate\Foundation\Bootstrap\HandleExceptions;
use Illuminate\Foundation\Bootstrap\LoadConfiguration;
use Illuminate\Foundation\Bootstrap\SetRequestForConsole;
use Illuminate\Http\Request;
use Illuminate\Support\Once;
use Illuminate\Support\Pluralizer;
use Laravel\Socialite\Contracts\Factory as Socialite;
use Livewire\LivewireManager;
use Monolog\ResettableInterface;
use Troupe\Concurrent\Executors;

/** After each request, puts the application back as it was when it had booted. */
final class Laravel extends Adapter
{
    /** The namespaces whose static properties are put back. */
    private const FRAMEWORK = ['Illuminate', 'Carbon', 'Symfony\Component\HttpFoundation'];

    /** What holds connections, which outlive a request, and the many rules of a language. */
    private const SPARED = [
        \Doctrine\Inflector\Inflector::class,
        \Illuminate\Redis\Connections\Connection::class,
        \Illuminate\Redis\RedisManager::class,
    ];

    private const PARTLY_SPARED = [Connection::class => ['pdo', 'readPdo', 'directPdo']];

    private Snapshot $booted;
    private readonly Statics $statics;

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
        // Its drivers hold the request that they were made in.
        if ($app->resolved(Socialite::class)) {
            $app->make(Socialite::class)->forgetDrivers();
        }
        // Its results are in a WeakMap, which a snapshot cannot put back.
        if (class_exists(Once::class, false)) {
            Once::flush();
        }
        // Each request would build it anew.
        Pluralizer::inflector();
        $this->statics = new Statics(...self::FRAMEWORK);
        $this->takeSnapshot();
    }

    /** Boots the application, and serves requests until the worker retires. */
    public static function serve(Application $app): void
    {
        $app->singleton(HandleExceptions::class);
        (new self($app, self::bootstrap($app)))->run();
    }

    /** Boots the application with no request, as `async.bootstrap` needs. */
    public static function boot(Application $app): Kernel
    {
        LaravelTasks::separate($app);
        // As under Artisan, packages add their commands, and links start with `app.url`.
        $_SERVER['APP_RUNNING_IN_CONSOLE'] ??= 'true';
        // The application may have asked while it was constructed, and keeps the answer.
        (fn (): null => $this->isRunningInConsole = null)->call($app);
        $app->afterBootstrapping(LoadConfiguration::class, static function () use ($app): void {
            (new SetRequestForConsole())->bootstrap($app);
        });
        Executors::useContainer(new LaravelContainer($app));
        return self::bootstrap($app);
    }

    private static function bootstrap(Application $app): Kernel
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

    protected function reportFatalError(): void
    {
        if ($this->app->resolved(HandleExceptions::class)) {
            $this->app->make(HandleExceptions::class)->handleShutdown();
        }
    }

    protected function reset(): void
    {
        $locale = $this->app->getLocale();
        $databases = $this->app['config']['database.connections'];
        $connections = $this->connections();
        foreach ($connections as $connection) {
            $connection->rollBack(0);
        }
        // It keeps its state in statics.
        if ($this->app->resolved(LivewireManager::class)) {
            $this->app->make(LivewireManager::class)->flushState();
        }
        // This writes what the handlers hold back.
        $this->resetLogs();

        $this->restore();

        // Packages follow the locale by an event.
        if ($locale !== $this->app->getLocale()) {
            $this->app->setLocale($this->app->getLocale());
            $this->restore();
        }
        $this->keepConnections($connections, $databases);
        // The snapshot has brought back the id that a log's processor gave the boot.
        $this->resetLogs();
    }

    private function restore(): void
    {
        $this->booted->restore();
        $this->statics->restore();
    }

    private function takeSnapshot(): void
    {
        foreach ($this->connections() as $connection) {
            $connection->flushQueryLog();
            $connection->forgetRecordModificationState();
            if (method_exists($connection, 'resetTotalQueryDuration')) {
                $connection->resetTotalQueryDuration();
                $connection->allowQueryDurationHandlersToRunAgain();
            }
        }
        // A facade keeps its object, even one that the container does not share.
        $this->booted = new Snapshot([$this->app, ...$this->statics->values()], self::SPARED, self::PARTLY_SPARED);
    }

    /** @return array<string, Connection> */
    private function connections(): array
    {
        return $this->app->bound('db') ? $this->app['db']->getConnections() : [];
    }

    /**
     * A connection that a request pointed elsewhere, at a tenant say, is closed. One that it was the
     * first to use is made again, untouched, and then lasts as if boot had made it.
     *
     * @param array<string, Connection> $used what the request ended with
     * @param array<string, mixed>|null $databases its `database.connections`
     */
    private function keepConnections(array $used, ?array $databases): void
    {
        $kept = $this->connections();
        $configured = $this->app['config']['database.connections'];
        foreach ($used + $kept as $name => $connection) {
            $key = explode('::', (string) $name)[0];
            $isAsConfigured = isset($configured[$key]) && $configured[$key] === ($databases[$key] ?? null);
            if (!isset($kept[$name])) {
                $connection->disconnect();
                if ($isAsConfigured) {
                    $this->app['db']->connection($name);
                }
            } elseif ($kept[$name] !== ($used[$name] ?? null) || (isset($configured[$key]) && !$isAsConfigured)) {
                $connection->disconnect();
                $this->app['db']->reconnect($name);
            }
        }
        if ($kept !== $this->connections()) {
            $this->takeSnapshot();
        }
    }

    private function resetLogs(): void
    {
        foreach ($this->app->resolved('log') ? $this->app['log']->getChannels() : [] as $channel) {
            if ($channel->getLogger() instanceof ResettableInterface) {
                $channel->getLogger()->reset();
            }
        }
    }
}
