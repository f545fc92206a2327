<?php

declare(strict_types=1);

namespace Troupe\Adapters\LaravelQueue;

use Illuminate\Queue\Events\JobTimedOut;
use Illuminate\Queue\Worker;
use Illuminate\Queue\WorkerOptions;

/**
 * The steps of `Worker::daemon()`, one at a time. That loop cannot run on a thread: it handles the
 * process's signals, and meets a timeout with SIGKILL. The steps are protected, hence the closures.
 */
final class WorkerSteps
{
    public function __construct(private readonly Worker $worker)
    {
    }

    /** False in maintenance mode, while the queue is paused, or if a `Looping` listener says so. */
    public function mayRun(Job $job, WorkerOptions $options): bool
    {
        [$connection, $queue] = [$job->getConnectionName(), $job->getQueue()];
        $manager = $this->worker->getManager();
        $mayPause = method_exists($manager, 'isPaused') && (Worker::$pausable ?? true);
        return (fn (): bool => $this->daemonShouldRun($options, $connection, $queue))->call($this->worker)
            && !($mayPause && $manager->isPaused($connection, $queue));
    }

    /** Resets what the last job left, runs this one, and reports what it throws. */
    public function run(Job $job, WorkerOptions $options): void
    {
        (function () use ($job, $options): void {
            if ($this->resetScope) {
                ($this->resetScope)();
            }
            $this->runJob($job, $job->getConnectionName(), $options);
        })->call($this->worker);
    }

    public function handleTimeout(Job $job, WorkerOptions $options): void
    {
        (function () use ($job, $options): void {
            $connection = $job->getConnectionName();
            $error = method_exists($this, 'timeoutExceededException')
                ? $this->timeoutExceededException($job)
                : $this->maxAttemptsExceededException($job);
            $this->markJobAsFailedIfWillExceedMaxAttempts($connection, $job, $options->maxTries, $error);
            $this->markJobAsFailedIfWillExceedMaxExceptions($connection, $job, $error);
            $this->markJobAsFailedIfItShouldFailOnTimeout($connection, $job, $error);
            if (class_exists(JobTimedOut::class)) {
                $this->events->dispatch(new JobTimedOut($connection, $job, $job->timeout()));
            }
            if (!$job->isDeletedOrReleased()) {
                $job->release($this->calculateBackoff($job, $options));
            }
        })->call($this->worker);
    }

    /** As if the job had thrown it. */
    public function handleError(Job $job, WorkerOptions $options, \Throwable $error): void
    {
        (function () use ($job, $options, $error): void {
            try {
                $this->handleJobException($job->getConnectionName(), $job, $options, $error);
            } catch (\Throwable $thrown) {
                $this->exceptions->report($thrown);
            }
        })->call($this->worker);
    }
}
