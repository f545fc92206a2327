<?php

declare(strict_types=1);

namespace Troupe\Services\Internal;

use Troupe\Concurrent\CompletableFuture;
use Troupe\Concurrent\ExecutorService;
use Troupe\Concurrent\Executors;
use Troupe\Concurrent\Future;
use Troupe\Services\InterruptedException;
use Troupe\Services\Service;

/** One run of a `Process`: whether it is stopping, whether it is busy, and the tasks that it has spawned. */
final class Life
{
    private bool $wasAskedToStop = false;
    private bool $isMarkedBusy = false;
    private int $tasks = 0;
    private ?ExecutorService $executor = null;

    public function __construct(
        private readonly float $longestSilence = 0.0,
        private readonly ?object $logger = null,
        private ?\Closure $onTerminate = null,
        private ?\Closure $onShutdown = null,
    ) {
    }

    public function run(\Closure $body): void
    {
        // exit() and a fatal error skip `finally`.
        register_shutdown_function($this->end(...));
        try {
            try {
                $body();
            } catch (InterruptedException) {
                // That is how an idle one ends.
            } catch (\Throwable $thrown) {
                $this->requestStop();
                $this->awaitTasks(0);
                throw $thrown;
            }
            $this->awaitTasks(0);
        } finally {
            $this->end();
        }
    }

    public function isRunning(): bool
    {
        $this->touch();
        if (!Service::isStopping()) {
            return !$this->wasAskedToStop;
        }
        self::callOnce($this->onTerminate);
        return false;
    }

    public function requestStop(): void
    {
        $this->wasAskedToStop = true;
        nudge();
    }

    public function sleep(float $seconds): void
    {
        $end = Clock::now() + $seconds;
        while (true) {
            if (!$this->isRunning() && !$this->isMarkedBusy && is_body()) {
                throw new InterruptedException('the process is stopping');
            }
            $left = $end - Clock::now();
            if (!($left > 0)) {
                return;
            }
            $this->pause($left);
        }
    }

    public function spawn(callable $task, int $concurrency): Future
    {
        // A task that waited for a place could be the one that holds it. Its executor queues it.
        if ($concurrency > 0 && is_body()) {
            $this->awaitTasks($concurrency - 1);
        }
        $this->executor ??= $concurrency > 0
            ? Executors::newFixedExecutor($concurrency)
            : Executors::newCoroutineExecutor();
        /** @var CompletableFuture $future */
        $future = $this->executor->submit($task);
        ++$this->tasks;
        $this->touch();
        return $future->whenComplete($this->onTaskEnd(...));
    }

    public function mark(bool $isBusy): void
    {
        $this->isMarkedBusy = $isBusy;
        $this->touch();
    }

    public function isBusy(): bool
    {
        return $this->isMarkedBusy || $this->tasks > 0;
    }

    public function touch(): void
    {
        note_activity($this->isBusy());
    }

    private function onTaskEnd(mixed $value, ?\Throwable $thrown): void
    {
        --$this->tasks;
        $this->touch();
        nudge();
        if ($thrown !== null) {
            $this->logger?->error('a spawned task threw', ['exception' => $thrown]);
        }
    }

    private function awaitTasks(int $most): void
    {
        while ($this->tasks > $most) {
            wait(INF);
        }
    }

    /** A sleep is no silence, however long. */
    private function pause(float $seconds): void
    {
        wait($this->longestSilence > 0 ? min($seconds, $this->longestSilence / 4) : $seconds);
    }

    private function end(): void
    {
        self::callOnce($this->onShutdown);
    }

    private static function callOnce(?\Closure &$hook): void
    {
        [$taken, $hook] = [$hook, null];
        $taken?->__invoke();
    }
}
