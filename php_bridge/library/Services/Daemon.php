<?php

declare(strict_types=1);

namespace Troupe\Services;

use Troupe\Services\Internal\Fleet;
use Troupe\Services\Internal\Scaler;

/**
 * A master that keeps workers running in numbered slots. Each has a thread and an object of its own.
 *
 * @winter Process\Stereotype\Daemon
 */
abstract class Daemon extends Process
{
    protected int $replicas = 1;

    /** A `Process`, whose `run()` is the workers' body if there is no `workerRun()`. */
    protected ?string $workerClass = null;

    /** Each worker's. */
    protected float $grace = 30.0;

    /** A worker that gives no sign of life for this long is interrupted, and has crashed. 0 is no limit. */
    protected float $livenessTimeout = 0.0;

    private static ?string $supervised = null;

    /** The daemon whose master is the calling thread. */
    public static function supervising(): ?string
    {
        return self::$supervised;
    }

    final public function run(): void
    {
        $this->bodyClass();
        $scaler = new Scaler($this->scaling(), $this->desiredReplicas(...));
        $fleet = new Fleet(static::class, $this->restart(), $this->livenessTimeout, $this->logger, $this->notify(...));
        self::$supervised = static::class;
        try {
            $fleet->supervise($scaler, $this->isRunning(...));
        } finally {
            self::$supervised = null;
        }
    }

    protected function workerRun(): void
    {
        throw new DaemonConfigException(static::class . ' has no workerRun()');
    }

    protected function desiredReplicas(): int
    {
        return $this->replicas;
    }

    protected function scaling(): ScalingPolicy
    {
        return ScalingPolicy::default();
    }

    protected function restart(): RestartPolicy
    {
        return RestartPolicy::default();
    }

    // These four run in the master, and what they throw is logged.

    /** Called before each `desiredReplicas()` but the first. */
    protected function tick(): void
    {
    }

    protected function onWorkerStart(int $slot, int $pid): void
    {
    }

    protected function onWorkerExit(int $slot, int $pid, bool $crashed): void
    {
    }

    protected function onScale(int $from, int $to): void
    {
    }

    /** @return ?class-string<Process> Null if the body is `workerRun()`. */
    private function bodyClass(): ?string
    {
        if ((new \ReflectionMethod($this, 'workerRun'))->class !== self::class) {
            return null;
        }
        $class = $this->workerClass;
        if ($class === null) {
            throw new DaemonConfigException(static::class . ' needs a workerRun() or a $workerClass');
        }
        if (!is_subclass_of($class, Process::class) || is_subclass_of($class, self::class)) {
            throw new DaemonConfigException(static::class . "::\$workerClass: $class must be a Process, and no Daemon");
        }
        return $class;
    }

    private function notify(string $hook, int|bool ...$arguments): void
    {
        try {
            $this->$hook(...$arguments);
        } catch (\Throwable $thrown) {
            $this->logger->error("$hook() threw", ['exception' => $thrown]);
        }
    }
}
