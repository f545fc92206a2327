<?php

/** @generate-class-entries */

namespace OxPHP\Shared;

/**
 * A count that every request and task can use. It wraps at 64 bits. It does not order other
 * writes: to signal with a number, use `Atomic`.
 *
 * @strict-properties
 * @not-serializable
 */
final class Counter implements Shareable
{
    public function __construct(int $initial = 0)
    {
    }

    public function get(): int
    {
    }

    /** Returns the old number, so `set(0)` reads and resets in one step. */
    public function set(int $value): int
    {
    }

    /** Returns the new number. `$delta` may be negative. */
    public function add(int $delta = 1): int
    {
    }

    /** Stores `$new`, and returns true, if the number is `$expect`. */
    public function compareAndSet(int $expect, int $new): bool
    {
    }

    /**
     * Equal for all handles on one object.
     *
     * @implementation-alias OxPHP\Shared\Channel::id
     */
    public function id(): int
    {
    }
}
