<?php

/** @generate-class-entries */

namespace OxPHP\Shared {
    /**
     * Objects that are costly to make, such as connections, under one limit for all threads. Each
     * stays on the thread that made it. Waiters are served in order, and every `$ms` is above 0.
     * Once the pool has closed, asking for a resource throws `ClosedException`.
     *
     * @strict-properties
     * @not-serializable
     */
    final class Pool implements Shareable
    {
        /**
         * `$factory()` returns an object. `$destroy($resource)` is called on that object's thread
         * when the pool gives it up, and its exceptions are ignored. Both must be fit to be tasks
         * if other threads use the pool. An `$idleTimeoutMs` of 0 keeps idle resources for ever.
         */
        public function __construct(
            callable $factory,
            ?callable $destroy = null,
            int $maxSize = 32,
            int $idleTimeoutMs = 300000
        ) {
        }

        /** Reuses an idle resource of this thread, makes one, or waits. */
        public function acquire(): Pool\Handle
        {
        }

        /** Throws `OperationTimeoutException` after waiting `$ms`. */
        public function acquireTimeout(int $ms): Pool\Handle
        {
        }

        /** Never waits: null if the pool is full and this thread has nothing idle. */
        public function tryAcquire(): ?Pool\Handle
        {
        }

        /** Returns `$body($resource)`, and releases the resource however that ends. */
        public function with(callable $body): mixed
        {
        }

        /** Like `with`, but throws `OperationTimeoutException` after waiting `$ms`. */
        public function withTimeout(callable $body, int $ms): mixed
        {
        }

        /** Destroys this thread's idle resources, and returns how many there were. */
        public function evict(): int
        {
        }

        public function stats(): Pool\Stats
        {
        }

        /** Equal for all handles on one pool. */
        public function id(): int
        {
        }
    }
}

namespace OxPHP\Shared\Pool {
    /**
     * The use of one resource, until `release()` or the handle's end. It cannot leave its thread.
     *
     * @strict-properties
     * @not-serializable
     */
    final class Handle
    {
        private function __construct()
        {
        }

        /** The object itself. Throws `StaleHandleException` after a release. */
        public function get(): mixed
        {
        }

        /** Only the first call counts. */
        public function release(): void
        {
        }
    }

    /**
     * A pool at one moment, over all threads.
     *
     * @strict-properties
     * @not-serializable
     */
    final class Stats
    {
        private function __construct()
        {
        }

        public function inUse(): int
        {
        }

        public function idle(): int
        {
        }

        /** The fibers that wait for a resource. */
        public function waiting(): int
        {
        }

        /** `inUse()` and `idle()` together. */
        public function size(): int
        {
        }

        public function maxSize(): int
        {
        }

        /** `inUse()` over `maxSize()`. */
        public function utilization(): float
        {
        }
    }
}
