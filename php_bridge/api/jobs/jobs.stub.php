<?php

/** @generate-class-entries */

namespace Troupe\Jobs {
    /** A queue is unknown, a job cannot be stored, or the store has failed. */
    class QueueException extends \RuntimeException
    {
    }

    /**
     * Durable jobs, in SQLite or in Redis.
     *
     * @strict-properties
     * @not-serializable
     */
    final class Queue
    {
        public readonly string $name;

        private function __construct()
        {
        }

        /** `default`, or one under `queues` in the settings. */
        public static function named(string $name = 'default'): Queue
        {
        }

        /**
         * Returns the job's id, once the job is safe. `$call` is a function, `Class::method` or an
         * invokable class. `$arguments` are plain values; string keys are names. A higher priority,
         * from -100 to 100, runs sooner. While a job with the key `$unique` is neither done nor
         * dead, nothing is pushed, and the id is that job's. Times are seconds.
         */
        public function push(
            string $call,
            array $arguments = [],
            float $delay = 0.0,
            int $priority = 0,
            ?string $unique = null,
            ?int $attempts = null,
            ?float $timeout = null,
        ): int {
        }

        /** Claims the next job for the caller to run, and to settle. It does not wait for one. */
        public function take(): ?Job
        {
        }

        /** The keys are the states, and `oldest`: the seconds that a due job has waited at most. */
        public function counts(): array
        {
        }

        /** Jobs that are `ready`, `delayed`, `running` or `dead`, in the order that they would run. */
        public function list(string $state = 'ready', int $limit = 100): array
        {
        }

        public function find(int $id): ?Job
        {
        }

        /** False if there is no such job, or it is running. */
        public function remove(int $id): bool
        {
        }

        /** Removes the ready and the delayed jobs, and returns how many. */
        public function clear(): int
        {
        }
    }

    /**
     * A job, as of when it was claimed or listed. The first verdict on a claimed one stands, and a
     * later one gives false, as does any on a job that was only listed.
     *
     * @strict-properties
     * @not-serializable
     */
    final class Job
    {
        public readonly int $id;
        public readonly string $queue;
        public readonly string $state;
        public readonly string $call;

        /** Those so far, with the one that is running. */
        public readonly int $attempts;

        /** Of the last failure. */
        public readonly ?string $error;

        /** Seconds since 1970. */
        public readonly float $pushedAt;

        private function __construct()
        {
        }

        /** The one that this thread is running. */
        public static function current(): ?Job
        {
        }

        public function arguments(): array
        {
        }

        /** A job that returns is done without this. */
        public function done(): bool
        {
        }

        /** Has it run again after `$delay` seconds. That uses up none of its attempts. */
        public function release(float $delay = 0.0): bool
        {
        }

        /** Makes it a dead letter, whatever attempts it has left. */
        public function fail(string $reason): bool
        {
        }

        /** For a `finally` block: whether its timeout is what ends it. */
        public function hasTimedOut(): bool
        {
        }
    }
}

/** What Troupe's own PHP classes call. These are not for applications. */
namespace Troupe\Jobs\Internal {
    /** From the container of `Executors::useContainer()`, or else new. */
    function instance_of(string $class): object
    {
    }

    /** `$scan` is the place of the entry in `schedules`. Throws `ValueError`. */
    function add_schedule(
        int $scan,
        string $name,
        string $call,
        ?string $cron,
        ?string $zone,
        float $every,
        float $pause,
        float $initialDelay,
    ): void {
    }
}
