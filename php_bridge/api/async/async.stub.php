<?php

/** @generate-class-entries */

namespace {
    /**
     * Runs the closure on an async worker, and returns the id of its promise at once. Arguments
     * and captured variables are copied.
     *
     * @throws \OxPHP\Async\AsyncException if the pool is off or full, or a value cannot cross threads
     */
    function oxphp_async(Closure $closure, mixed ...$args): int
    {
    }

    /**
     * The task's result. A promise can be awaited once, on the thread that made it. A timeout is in
     * seconds, and cancels the task; zero is none.
     *
     * @throws \OxPHP\Async\AsyncException if the task failed
     * @throws \OxPHP\Async\TimeoutException
     */
    function oxphp_async_await(int $promise_id, ?float $timeout = 0.0): mixed
    {
    }

    /**
     * Every result, by promise id. The first failure in the list's order cancels the rest.
     *
     * @param int[] $promise_ids
     * @return array<int, mixed>
     */
    function oxphp_async_await_all(array $promise_ids, ?float $timeout = 0.0): array
    {
    }

    /**
     * The first task to end. If that failed, this throws. The others can still be awaited.
     *
     * @param int[] $promise_ids
     * @return array<string, mixed> its `id` and its `value`
     */
    function oxphp_async_await_race(array $promise_ids, ?float $timeout = 0.0): array
    {
    }

    /**
     * The first task to return. Those that have not failed before it can still be awaited.
     *
     * @param int[] $promise_ids
     * @return array<string, mixed> its `id` and its `value`
     * @throws \OxPHP\Async\AggregateAsyncException if all of them failed
     */
    function oxphp_async_await_any(array $promise_ids, ?float $timeout = 0.0): array
    {
    }
}

namespace OxPHP\Async {
    /** For a task that failed, getCode() is the code of what it threw. */
    class AsyncException extends \Exception
    {
        private ?string $originalClass = null;
        private ?string $originalMessage = null;
        private ?string $originalFile = null;
        private ?int $originalLine = null;
        private ?string $originalTrace = null;

        /** What the task threw; or "exit", or "Fatal error". Like the rest, null if no task failed. */
        public function getOriginalClass(): ?string
        {
        }

        public function getOriginalMessage(): ?string
        {
        }

        public function getOriginalFile(): ?string
        {
        }

        public function getOriginalLine(): ?int
        {
        }

        /** As getTraceAsString() gave it in the task. */
        public function getOriginalTrace(): ?string
        {
        }
    }

    /** Both lists are empty unless it comes from oxphp_async_await_any(). */
    class TimeoutException extends AsyncException
    {
        private array $partialErrors = [];
        private array $cancelledPromiseIds = [];

        /** @return array<int, AsyncException> the failures before the deadline, by promise id */
        public function getPartialErrors(): array
        {
        }

        /** @return int[] the promises that had not settled, and can no longer be awaited */
        public function getCancelledPromiseIds(): array
        {
        }
    }

    class AggregateAsyncException extends AsyncException
    {
        private array $errors = [];
        private array $errorMap = [];
        private array $promiseIds = [];

        /** @return AsyncException[] in the order of the ids that were given */
        public function getErrors(): array
        {
        }

        /** @return array<int, AsyncException> by promise id */
        public function getErrorMap(): array
        {
        }

        /** @return int[] */
        public function getPromiseIds(): array
        {
        }
    }

    /** Never thrown: a closure that uses $this is refused when it is dispatched. */
    class BorrowException extends \Exception
    {
    }
}
