<?php

declare(strict_types=1);

namespace Troupe\Services;

use Troupe\Concurrent\Future;
use Troupe\Services\Internal\Launcher;
use Troupe\Services\Internal\Life;

/**
 * Long-running work on a thread of its own, once on a host. Times are seconds.
 *
 * @winter Process\Stereotype\Process
 */
abstract class Process
{
    /** The most tasks of `spawn()` at once. 0 is no limit. */
    protected int $concurrency = 0;

    /** How long it has after a stop, before it is interrupted. 0 is no limit. */
    protected float $grace = 0.0;

    /** What `$logger` calls it, in place of its class. */
    protected ?string $processTitle = null;

    /** It has the methods of PSR-3, and is a `LoggerInterface` if the application has that. */
    protected object $logger;

    /** The server's. */
    protected int $pid;

    private Life $life;

    final public function __construct()
    {
        $this->pid = (int) getmypid();
        $this->life = new Life();
    }

    abstract public function run(): void;

    /**
     * Runs it on the caller's thread, which is that of `troupe run` or of a service's script.
     *
     * @throws ProcessAlreadyRunningException
     */
    public static function start(): void
    {
        Launcher::runHere(static::class);
    }

    /**
     * Runs it once on a new thread, and returns the server's pid. What it prints goes to the log,
     * whatever `$output` says.
     *
     * @throws ProcessAlreadyRunningException
     */
    public static function dispatch(?string $output = '/dev/null'): int
    {
        Launcher::dispatch(static::class);
        return (int) getmypid();
    }

    /** Null unless it is running in this server. A thread has no figures of its own for `$usage`. */
    public static function status(bool $usage = false): ?ProcessStatus
    {
        $run = Internal\inspect(static::class, Launcher::MASTER);
        if ($run === null || $run['ended']) {
            return null;
        }
        $activity = $run['busy'] ? Activity::BUSY : Activity::IDLE;
        return new ProcessStatus((int) getmypid(), static::class, $activity, (int) $run['startedAt'], $run['stopping']);
    }

    /** Asks it to end for good, and does not wait. False unless it is running in this server. */
    public static function stop(): bool
    {
        return Internal\stop(static::class, Launcher::MASTER, false);
    }

    /** False once it has been asked to stop. */
    final protected function isRunning(): bool
    {
        return $this->life->isRunning();
    }

    /** @throws InterruptedException on a stop, unless it is marked busy or is in a task of `spawn()` */
    final protected function sleep(float $seconds): void
    {
        $this->life->sleep($seconds);
    }

    /** Runs the task on a fiber of this thread. It waits while `$concurrency` of them are running. */
    final protected function spawn(callable $task): Future
    {
        return $this->life->spawn($task, $this->concurrency);
    }

    final protected function requestStop(): void
    {
        $this->life->requestStop();
    }

    final protected function markBusy(): void
    {
        $this->life->mark(true);
    }

    final protected function markIdle(): void
    {
        $this->life->mark(false);
    }

    final protected function activity(): Activity
    {
        return $this->life->isBusy() ? Activity::BUSY : Activity::IDLE;
    }

    /** A sign of life, for a daemon's `$livenessTimeout`. */
    final protected function touch(): void
    {
        $this->life->touch();
    }

    /** Called once, by the `isRunning()` or `sleep()` that first finds a stop from outside. */
    protected function onTerminate(): void
    {
    }

    /** Called last, however it ends, unless its thread crashes. */
    protected function onShutdown(): void
    {
    }

    /** Called in a daemon's worker, before its body. */
    protected function afterFork(): void
    {
    }

    // A thread gets no signals, so these four are never called. Winter's classes may override them.

    protected function onInterrupt(): void
    {
    }

    protected function onReload(): void
    {
    }

    protected function onUser1(): void
    {
    }

    protected function onUser2(): void
    {
    }
}
