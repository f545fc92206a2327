<?php

declare(strict_types=1);

namespace Troupe\Services\Internal;

use Troupe\Services\Daemon;
use Troupe\Services\Process;
use Troupe\Services\ProcessAlreadyRunningException;
use Troupe\Services\Service;

use function Troupe\Jobs\Internal\instance_of;

/** Makes a `Process` or a daemon's worker, and runs it. */
final class Launcher
{
    public const MASTER = -1;

    /** What a master gets beyond its workers' grace, to see them end. */
    private const TIME_TO_REAP = 5.0;

    /** The daemon calls this, on a thread that it has given to the class. */
    public static function run(string $class, int $slot): void
    {
        $process = self::make($class);
        $grace = self::within($process, Process::class, fn (): float => $this->grace);
        if ($slot === self::MASTER) {
            $extra = $process instanceof Daemon && $grace > 0 ? self::TIME_TO_REAP : 0;
            self::live($process, $process->run(...), $grace + $extra, 0.0, '');
            return;
        }
        [$bodyClass, $body, $longestSilence] = self::within(
            $process,
            Daemon::class,
            fn (): array => [$this->bodyClass(), $this->workerRun(...), $this->livenessTimeout],
        );
        if ($bodyClass !== null) {
            $process = self::make($bodyClass);
            $body = $process->run(...);
        }
        $afterFork = self::within($process, Process::class, fn (): \Closure => $this->afterFork(...));
        $whole = static function () use ($afterFork, $body): void {
            $afterFork();
            $body();
        };
        self::live($process, $whole, $grace, $longestSilence, "[$slot]");
    }

    public static function runHere(string $class): void
    {
        if (!adopt($class)) {
            throw self::alreadyRunning($class);
        }
        $hasFailed = true;
        try {
            self::run($class, self::MASTER);
            $hasFailed = false;
        } finally {
            leave($hasFailed);
        }
    }

    public static function dispatch(string $class): void
    {
        self::check($class);
        if ((new \ReflectionClass($class))->isAnonymous()) {
            throw new \Error('an anonymous class cannot be dispatched, since another thread must load it');
        }
        if (!spawn($class, self::MASTER)) {
            throw self::alreadyRunning($class);
        }
    }

    private static function alreadyRunning(string $class): ProcessAlreadyRunningException
    {
        return new ProcessAlreadyRunningException("$class is running on this host already, or this server is ending");
    }

    private static function check(string $class): void
    {
        $problem = match (true) {
            !class_exists($class) => 'is not declared; async.bootstrap or Composer must load it',
            !is_subclass_of($class, Process::class) => 'does not extend ' . Process::class,
            (new \ReflectionClass($class))->isAbstract() => 'is abstract',
            default => null,
        };
        if ($problem !== null) {
            throw new \Error("the class $class $problem");
        }
    }

    private static function make(string $class): Process
    {
        self::check($class);
        return instance_of($class);
    }

    /** Calls `$code` as a method of `$scope`. So a `Process` has no public member that Winter's lacks. */
    private static function within(Process $process, string $scope, \Closure $code): mixed
    {
        return \Closure::bind($code, $process, $scope)();
    }

    private static function live(
        Process $process,
        \Closure $body,
        float $grace,
        float $longestSilence,
        string $suffix,
    ): void {
        set_grace($grace);
        // From here on a stop waits for it.
        Service::isStopping();
        self::within($process, Process::class, function () use ($body, $longestSilence, $suffix): void {
            $this->logger ??= Log::named(($this->processTitle ?? $this::class) . $suffix);
            // A container may give one object for each start().
            $this->life = new Life($longestSilence, $this->logger, $this->onTerminate(...), $this->onShutdown(...));
            $this->life->run($body);
        });
    }
}
