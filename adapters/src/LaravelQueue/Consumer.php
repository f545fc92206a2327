<?php

declare(strict_types=1);

namespace Troupe\Adapters\LaravelQueue;

use Illuminate\Foundation\Application;
use Illuminate\Queue\Events\JobFailed;
use Illuminate\Queue\WorkerOptions;
use Troupe\Adapters\Ending;
use Troupe\Jobs\Job as TroupeJob;

/** Runs Laravel's jobs on a queue's thread, in place of `queue:work`. */
final class Consumer
{
    /** Stored jobs hold this name, and the arguments of that method. */
    public const CALL = self::class . '::run';

    /** Microseconds between two looks at whether work may go on. */
    private const PAUSE = 500_000;

    private readonly WorkerSteps $worker;

    /** @var list<JobFailed> */
    private array $failures = [];

    public function __construct(private readonly Application $app)
    {
        $this->worker = new WorkerSteps($app['queue.worker']->setName('default')->setCache($app['cache.store']));
        $app['events']->listen(JobFailed::class, function (JobFailed $failure): void {
            $this->failures[] = $failure;
        });
    }

    public function run(string $connection, string $payload, int $earlierAttempts): void
    {
        $claim = TroupeJob::current();
        $queue = $this->app['queue']->connection($connection);
        $options = $queue->workerOptions;
        $job = new Job($this->app, $connection, $claim, $payload, $earlierAttempts);
        $this->failures = [];
        if ($this->worker->mayRun($job, $options)) {
            Ending::follow(
                fn () => $this->worker->run($job, $options),
                fn (bool $exited) => $this->end($claim, $job, $options, $exited),
            );
            return;
        }
        try {
            usleep(self::PAUSE);
        } finally {
            $queue->putBack($job);
        }
    }

    private function end(TroupeJob $claim, Job $job, WorkerOptions $options, bool $exited): void
    {
        // What is written from here on must not be lost with a transaction of the job's.
        $this->rollBack();
        try {
            if ($claim->hasTimedOut() && !$job->isDeletedOrReleased()) {
                $this->worker->handleTimeout($job, $options);
            } elseif ($exited && !$job->isDeletedOrReleased()) {
                $this->worker->handleError($job, $options, new \RuntimeException('The job called exit().'));
            }
        } finally {
            $this->listFailures($claim);
            if ($job->isDeleted()) {
                $claim->done();
            }
        }
    }

    private function rollBack(): void
    {
        foreach ($this->app->resolved('db') ? $this->app['db']->getConnections() : [] as $connection) {
            try {
                $connection->rollBack(0);
            } catch (\PDOException) {
                $connection->disconnect();
            }
        }
    }

    /** A job that cannot be listed stays with Troupe, as a dead letter. */
    private function listFailures(TroupeJob $claim): void
    {
        try {
            foreach ($this->failures as $each) {
                [$queue, $payload] = [$each->job->getQueue(), $each->job->getRawBody()];
                $this->app['queue.failer']->log($each->connectionName, $queue, $payload, $each->exception);
            }
        } catch (\Throwable $error) {
            $claim->fail("Laravel could not list it as failed: {$error->getMessage()}");
            throw $error;
        }
    }
}
