<?php

declare(strict_types=1);

namespace Troupe\Adapters\LaravelQueue;

use Illuminate\Contracts\Queue\ClearableQueue;
use Illuminate\Contracts\Queue\Queue as QueueContract;
use Illuminate\Queue\Jobs\InspectedJob;
use Illuminate\Queue\WorkerOptions;
use Illuminate\Support\Collection;
use Troupe\Adapters\Queues;
use Troupe\Jobs\Queue as TroupeQueue;

/** A queue connection. Laravel's contracts have no types, so the parameters can only be `mixed`. */
final class Queue extends \Illuminate\Queue\Queue implements QueueContract, ClearableQueue
{
    private const MOST_ATTEMPTS = 1_000_000;
    private const MOST_LISTED = 100_000;

    /** What `queue:work` would take from its command line. */
    public readonly WorkerOptions $workerOptions;

    private readonly string $defaultQueue;
    private readonly ?float $defaultTimeout;

    /** @param array<string, mixed> $config */
    public function __construct(array $config)
    {
        $this->defaultQueue = $config['queue'] ?? 'default';
        $this->defaultTimeout = isset($config['timeout']) ? (float) $config['timeout'] : null;
        $this->dispatchAfterCommit = $config['after_commit'] ?? null;
        $this->workerOptions = new WorkerOptions(
            backoff: implode(',', (array) ($config['backoff'] ?? 0)),
            maxTries: (int) ($config['tries'] ?? 1),
            force: (bool) ($config['force'] ?? false),
        );
    }

    public function push(mixed $job, mixed $data = '', mixed $queue = null): mixed
    {
        return $this->later(null, $job, $data, $queue);
    }

    public function later(mixed $delay, mixed $job, mixed $data = '', mixed $queue = null): mixed
    {
        $payload = $this->createPayload($job, $this->nameOf($queue), $data, $delay);
        $store = fn (string $payload): int => $this->store($payload, $this->open($queue), $delay);
        return $this->enqueueUsing($job, $payload, $queue, $delay, $store);
    }

    /** @param array<string, mixed> $options */
    public function pushRaw(mixed $payload, mixed $queue = null, array $options = []): int
    {
        return $this->store($payload, $this->open($queue), null);
    }

    public function pop(mixed $queue = null): ?Job
    {
        $taken = Queues::take($this->nameOf($queue), Consumer::CALL);
        if ($taken === null) {
            return null;
        }
        [, $payload, $earlierAttempts] = $taken->arguments();
        return new Job($this->container, $this->connectionName, $taken, $payload, $earlierAttempts);
    }

    /**
     * Puts a copy of a job that has not run at the head of its queue. Troupe counts every claim as an
     * attempt, so releasing it would use up its tries.
     */
    public function putBack(Job $job): void
    {
        $this->store($job->getRawBody(), Queues::named($job->getQueue()), null, $job->attempts() - 1, priority: 1);
        $job->delete();
    }

    public function clear(mixed $queue = null): int
    {
        return $this->open($queue)->clear();
    }

    public function size(mixed $queue = null): int
    {
        $counts = $this->open($queue)->counts();
        return $counts['ready'] + $counts['delayed'] + $counts['running'];
    }

    public function pendingSize(mixed $queue = null): int
    {
        return $this->open($queue)->counts()['ready'];
    }

    public function delayedSize(mixed $queue = null): int
    {
        return $this->open($queue)->counts()['delayed'];
    }

    public function reservedSize(mixed $queue = null): int
    {
        return $this->open($queue)->counts()['running'];
    }

    public function creationTimeOfOldestPendingJob(mixed $queue = null): ?int
    {
        $first = $this->open($queue)->list('ready', 1)[0] ?? null;
        return $first ? (int) $first->pushedAt : null;
    }

    public function pendingJobs(mixed $queue = null): Collection
    {
        return $this->inspect($queue, 'ready');
    }

    public function delayedJobs(mixed $queue = null): Collection
    {
        return $this->inspect($queue, 'delayed');
    }

    public function reservedJobs(mixed $queue = null): Collection
    {
        return $this->inspect($queue, 'running');
    }

    /**
     * Laravel 13's methods for every queue at once. A script cannot list Troupe's queues.
     *
     * @param array<mixed> $arguments
     */
    public function __call(string $method, array $arguments): never
    {
        $forOneQueue = lcfirst(preg_replace('/^(all|total)/', '', $method));
        throw new \BadMethodCallException($forOneQueue !== $method && method_exists($this, $forOneQueue)
            ? "Troupe's queue driver has no $method(). Call $forOneQueue(\$queue) for each queue."
            : 'Call to undefined method ' . self::class . "::$method()");
    }

    /** @return Collection<int, InspectedJob> */
    private function inspect(mixed $queue, string $state): Collection
    {
        $found = new Collection();
        foreach ($this->open($queue)->list($state, self::MOST_LISTED) as $job) {
            if ($job->call === Consumer::CALL) {
                [, $payload, $earlierAttempts] = $job->arguments();
                $found->push(InspectedJob::fromPayload($payload, $earlierAttempts + $job->attempts, $job->queue));
            }
        }
        return $found;
    }

    private function store(string $payload, TroupeQueue $to, mixed $delay, int $attempts = 0, int $priority = 0): int
    {
        $fields = json_decode($payload, true);
        $tries = isset($fields['retryUntil']) ? 0 : (int) ($fields['maxTries'] ?? $this->workerOptions->maxTries);
        return $to->push(
            Consumer::CALL,
            [$this->connectionName, $payload, $attempts],
            delay: $delay ? max(0, $this->secondsUntil($delay)) : 0,
            priority: $priority,
            // If every try crashes, one more lets Laravel fail the job.
            attempts: $tries > 0 ? min($tries + 1, self::MOST_ATTEMPTS) : null,
            timeout: isset($fields['timeout']) ? max(0, (float) $fields['timeout']) : $this->defaultTimeout,
        );
    }

    private function open(string|\UnitEnum|null $queue): TroupeQueue
    {
        return Queues::named($this->nameOf($queue));
    }

    private function nameOf(string|\UnitEnum|null $queue): string
    {
        $name = $queue instanceof \UnitEnum ? (string) ($queue->value ?? $queue->name) : $queue;
        $name = $name ?: $this->defaultQueue;
        // Laravel 13 added `Queue::forward()`.
        return method_exists($this, 'resolveQueue') ? $this->resolveQueue($name) : $name;
    }
}
