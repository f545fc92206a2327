<?php

declare(strict_types=1);

namespace Troupe\Adapters;

use Illuminate\Database;
use Illuminate\Database\Connection;
use Illuminate\Database\DatabaseTransactionsManager;
use Illuminate\Foundation\Application;

/** Gives each task on an async thread its own database connections and transactions. */
final class LaravelTasks
{
    /** @var TaskLocal<DatabaseTransactionsManager> */
    private static TaskLocal $managers;

    /** Call it before the application boots. */
    public static function separate(Application $app): void
    {
        if (!class_exists(Connection::class)) {
            return;
        }
        self::$managers = new TaskLocal(static fn (): bool => false);
        foreach (['mariadb', 'mysql', 'pgsql', 'sqlite', 'sqlsrv'] as $driver) {
            Connection::resolverFor($driver, Connection::getResolver($driver) ?? self::resolverFor($driver));
        }
        $app->booting(static function () use ($app): void {
            if ($app->bound('db.transactions')) {
                $app->bind('db.transactions', self::transactions(...));
            }
        });
    }

    /** The running task's, which holds its `afterCommit()` callbacks. */
    public static function transactions(): DatabaseTransactionsManager
    {
        return self::$managers->find() ?? self::$managers->keep(new DatabaseTransactionsManager());
    }

    private static function resolverFor(string $driver): \Closure
    {
        return static fn (mixed ...$given): Connection => match (true) {
            $driver === 'mariadb' => new class (...$given) extends Database\MariaDbConnection {
                use ConnectionPerTask;
            },
            $driver === 'mysql' => new class (...$given) extends Database\MySqlConnection {
                use ConnectionPerTask;
            },
            $driver === 'pgsql' => new class (...$given) extends Database\PostgresConnection {
                use ConnectionPerTask;
            },
            $driver === 'sqlsrv' => new class (...$given) extends Database\SqlServerConnection {
                use ConnectionPerTask;
            },
            // A second connection would be to another database.
            $given[1] === ':memory:' => new Database\SQLiteConnection(...$given),
            default => new class (...$given) extends Database\SQLiteConnection {
                use ConnectionPerTask;
            },
        };
    }
}
