<?php

declare(strict_types=1);

namespace Troupe\Adapters\LaravelQueue;

use Illuminate\Container\Container;
use Illuminate\Contracts\Queue\Job as JobContract;
use Troupe\Jobs\Job as TroupeJob;

/** A claimed job, as Laravel's worker sees it. */
final class Job extends \Illuminate\Queue\Jobs\Job implements JobContract
{
    private mixed $decoded = null;

    /** @param int $earlierAttempts those from before it was put back */
    public function __construct(
        Container $container,
        string $connectionName,
        private readonly TroupeJob $claim,
        private readonly string $body,
        private readonly int $earlierAttempts,
    ) {
        $this->container = $container;
        $this->connectionName = $connectionName;
        $this->queue = $claim->queue;
    }

    public function getJobId(): string
    {
        return (string) $this->claim->id;
    }

    public function getRawBody(): string
    {
        return $this->body;
    }

    /** The worker asks for it many times in each job. */
    public function payload(): mixed
    {
        return $this->decoded ??= parent::payload();
    }

    public function attempts(): int
    {
        return $this->earlierAttempts + $this->claim->attempts;
    }

    public function delete(): void
    {
        parent::delete();
        // The consumer settles its own failed job, once that is in the failed-job list.
        if (!$this->hasFailed() || TroupeJob::current()?->id !== $this->claim->id) {
            $this->claim->done();
        }
    }

    public function release(mixed $delay = 0): void
    {
        parent::release($delay);
        $this->claim->release(max(0, $this->secondsUntil($delay)));
    }
}
