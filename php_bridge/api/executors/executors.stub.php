<?php

/** @generate-class-entries */

namespace Troupe\Concurrent {
    /** Timeouts are in seconds, and null is none. */
    interface ExecutorService
    {
        /**
         * The task runs whether or not anybody asks for its result.
         *
         * @throws RejectedExecutionException
         */
        public function submit(callable $task, mixed ...$args): Future;

        /** A failure is logged. */
        public function execute(callable $task, mixed ...$args): void;

        /**
         * Submits all, and waits for them until the timeout. Those that are late run on.
         *
         * @return Future[] a list, in the order given
         */
        public function invokeAll(iterable $tasks, ?float $timeout = null): array;

        /** Refuses new tasks. Those accepted still run; this does not wait for them. */
        public function shutdown(): void;

        public function isShutdown(): bool;

        /** True once nothing runs or is queued; false at the timeout. */
        public function awaitTermination(?float $timeout = null): bool;
    }

    interface BoundedExecutorService extends ExecutorService
    {
        public function concurrency(): int;

        public function activeCount(): int;

        public function queuedCount(): int;

        /** The tasks that it would still accept; PHP_INT_MAX if its queue has no bound. */
        public function remainingCapacity(): int;
    }

    /** What becomes of a task when every slot is taken and the queue is full. */
    enum RejectPolicy
    {
        /** The call throws RejectedExecutionException. */
        case ABORT;
        /** The caller waits for a slot, and runs the task itself. */
        case CALLER_RUNS;
        /** It never runs, and its future is cancelled. */
        case DISCARD;
    }

    final class Executors
    {
        private static ?ExecutorService $common = null;
        private static array $named = [];
        private static ?object $container = null;

        private function __construct()
        {
        }

        /** This thread's shared executor, with no bound. */
        public static function common(): ExecutorService
        {
        }

        /**
         * The executor of that name: registered, or else built from the settings, the container or
         * a #[Bean].
         *
         * @throws AsyncException
         */
        public static function named(string $name): ExecutorService
        {
        }

        /** @throws AsyncException if the name is taken */
        public static function register(string $name, ExecutorService $executor): void
        {
        }

        /** Names are also looked up in this PSR-11 container. */
        public static function useContainer(object $container): void
        {
        }

        /** Shuts the common executor down for good, and says whether it finished in time. */
        public static function shutdownCommon(?float $timeout = null): bool
        {
        }

        public static function newCoroutineExecutor(): ExecutorService
        {
        }

        public static function newDeferredExecutor(): ExecutorService
        {
        }

        /** A `$queue` of 0 has no bound. */
        public static function newFixedExecutor(
            int $concurrency,
            int $queue = 0,
            RejectPolicy $onReject = RejectPolicy::ABORT,
        ): BoundedExecutorService {
        }

        public static function newThreadExecutor(): ExecutorService
        {
        }
    }
}

namespace Troupe\Concurrent\Executor {
    /**
     * What the built-in executors have in common.
     *
     * @strict-properties
     * @not-serializable
     */
    abstract class AbstractExecutorService implements \Troupe\Concurrent\ExecutorService
    {
        public function submit(callable $task, mixed ...$args): \Troupe\Concurrent\Future
        {
        }

        public function execute(callable $task, mixed ...$args): void
        {
        }

        public function invokeAll(iterable $tasks, ?float $timeout = null): array
        {
        }

        public function shutdown(): void
        {
        }

        public function isShutdown(): bool
        {
        }

        public function awaitTermination(?float $timeout = null): bool
        {
        }
    }

    /** Each task is a fiber on this thread, and starts when its submitter first waits or ends. */
    final class CoroutineExecutorService extends AbstractExecutorService
    {
        /** @implementation-alias Troupe\Concurrent\Executor\FixedExecutorService::activeCount */
        public function runningCount(): int
        {
        }
    }

    /** The same, but only so many at once. */
    final class FixedExecutorService extends AbstractExecutorService implements
        \Troupe\Concurrent\BoundedExecutorService
    {
        public function __construct(
            int $concurrency,
            int $queue = 0,
            \Troupe\Concurrent\RejectPolicy $onReject = \Troupe\Concurrent\RejectPolicy::ABORT,
        ) {
        }

        public function concurrency(): int
        {
        }

        public function activeCount(): int
        {
        }

        public function queuedCount(): int
        {
        }

        public function remainingCapacity(): int
        {
        }
    }

    /** A task runs inside its future's get(), or else after the response, one at a time. */
    final class DeferredExecutorService extends AbstractExecutorService
    {
        public function pendingCount(): int
        {
        }

        /** Runs the tasks that have not started, now. So do shutdown() and awaitTermination(). */
        public function drain(): void
        {
        }
    }

    /** Each task runs on an async worker, under the rules of oxphp_async(). */
    final class ThreadExecutorService extends AbstractExecutorService
    {
    }
}
