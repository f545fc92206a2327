<?php

/** @generate-class-entries */

namespace OxPHP\Shared;

/**
 * A value that one fiber at a time may read and change. Waiters get the lock in order.
 *
 * Each method calls `$fn(&$value)` under the lock, and returns its result. Changes to `$value` are
 * kept even if `$fn` throws, and discarded after a fatal error or a time limit. Re-entry, or a wait
 * that would close a cycle of locks, throws `DeadlockException`.
 *
 * @strict-properties
 * @not-serializable
 */
final class Mutex implements Shareable
{
    public function __construct(mixed $initial = null)
    {
    }

    /** Waits for the lock. */
    public function withLock(callable $fn): mixed
    {
    }

    /** Never waits: throws `ContentionException` if another fiber holds the lock. */
    public function tryWithLock(callable $fn): mixed
    {
    }

    /** Throws `OperationTimeoutException` after waiting `$ms`, which is above 0. */
    public function withLockTimeout(callable $fn, int $ms): mixed
    {
    }

    /** Equal for all handles on one mutex. */
    public function id(): int
    {
    }
}
