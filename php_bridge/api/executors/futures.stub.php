<?php

/** @generate-class-entries */

namespace Troupe\Concurrent;

/** A result that may not be there yet. Timeouts are in seconds, and null is none. */
interface Future
{
    /**
     * Waits for the value. A timeout ends the wait, not the task, so this can be called again.
     *
     * @throws ExecutionException with what the task threw as getPrevious()
     * @throws CancellationException
     * @throws TimeoutException
     */
    public function get(?float $timeout = null): mixed;

    /** Completed, failed or cancelled. */
    public function isDone(): bool;

    public function isCancelled(): bool;

    /**
     * False if it is done. A task that has not started never will. One that has runs on, unless
     * `$mayInterruptIfRunning` has its wait throw.
     */
    public function cancel(bool $mayInterruptIfRunning = false): bool;
}

/**
 * @strict-properties
 * @not-serializable
 */
final class CompletableFuture implements Future
{
    public static function completedFuture(mixed $value): CompletableFuture
    {
    }

    public static function failedFuture(\Throwable $throwable): CompletableFuture
    {
    }

    /** Submits the supplier, by default to the common executor. */
    public static function supplyAsync(callable $supplier, ?ExecutorService $executor = null): Future
    {
    }

    /** The same, but the value is null. */
    public static function runAsync(callable $runnable, ?ExecutorService $executor = null): Future
    {
    }

    /** Completes with null when all have, or fails as the first of them, in order, that does not. */
    public static function allOf(Future ...$futures): Future
    {
    }

    public function get(?float $timeout = null): mixed
    {
    }

    /** get() with no timeout. */
    public function join(): mixed
    {
    }

    public function isDone(): bool
    {
    }

    public function isCancelled(): bool
    {
    }

    /** Failed; not if it was cancelled. */
    public function isCompletedExceptionally(): bool
    {
    }

    /** What it failed with, not wrapped. */
    public function failure(): ?\Throwable
    {
    }

    public function cancel(bool $mayInterruptIfRunning = false): bool
    {
    }

    /** False, and nothing changes, if it is done. */
    public function complete(mixed $value): bool
    {
    }

    public function completeExceptionally(\Throwable $throwable): bool
    {
    }

    /**
     * Calls `$action($value, $throwable)` once it is done, in whoever settles it; or now. Both are
     * null if it was cancelled. What the action throws is logged.
     */
    public function whenComplete(\Closure $action): CompletableFuture
    {
    }
}

class ExecutionException extends \RuntimeException
{
    public function __construct(\Throwable $cause)
    {
    }
}

class TimeoutException extends \RuntimeException
{
}

class CancellationException extends \RuntimeException
{
}

class RejectedExecutionException extends \RuntimeException
{
}
