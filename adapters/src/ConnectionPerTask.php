<?php

declare(strict_types=1);

namespace Troupe\Adapters;

/**
 * For one of Laravel's Connection classes. Models, queues and caches keep such an object, so it
 * stays shared; but the PDO and the transaction behind it are the running task's own. Their
 * properties are unset, so that Laravel's uses of them come to the magic methods.
 */
trait ConnectionPerTask
{
    private const UNCONNECTED = ['pdo' => null, 'readPdo' => null, 'directPdo' => null, 'transactions' => 0];

    /** @var TaskLocal<\stdClass> */
    private TaskLocal $links;

    /** @var array{readPdo?: \Closure, directPdo?: \Closure} what connects to a replica, or past a pooler */
    private array $connectTo = [];

    /** @param array<string, mixed> $config */
    public function __construct(private readonly \Closure $connect, string $database, string $prefix, array $config)
    {
        unset($this->pdo, $this->readPdo, $this->directPdo, $this->transactions, $this->transactionsManager);
        // One that ended inside a transaction is closed, since Laravel still counts it as open.
        $this->links = new TaskLocal(static fn (\stdClass $link): bool => $link->transactions === 0);
        $this->links->keep((object) self::UNCONNECTED);
        parent::__construct($connect, $database, $prefix, $config);
    }

    public function __get(string $name): mixed
    {
        return $name === 'transactionsManager' ? LaravelTasks::transactions() : $this->ownLink()->$name;
    }

    public function __isset(string $name): bool
    {
        return $name === 'transactionsManager' || isset($this->ownLink()->$name);
    }

    public function __set(string $name, mixed $value): void
    {
        if (($name === 'readPdo' || $name === 'directPdo') && $value instanceof \Closure) {
            $this->connectTo[$name] ??= $value;
        }
        if (array_key_exists($name, self::UNCONNECTED)) {
            $this->ownLink()->$name = $value;
        } elseif ($name !== 'transactionsManager') {
            $this->$name = $value;
        }
    }

    private function ownLink(): \stdClass
    {
        return $this->links->find() ?? $this->links->keep($this->newLink());
    }

    private function newLink(): \stdClass
    {
        $type = $this->readWriteType;
        $connect = $this->connectTo["{$type}Pdo"] ?? $this->connect;
        // SQLite's constructor sets the connection up.
        $class = parent::class;
        $plain = new $class($connect, $this->database, $this->tablePrefix, $this->config);
        return (object) (['pdo' => $plain->getRawPdo()] + ($type === null ? $this->connectTo : []) + self::UNCONNECTED);
    }
}
