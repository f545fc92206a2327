<?php

/** @generate-class-entries */

namespace OxPHP\Shared;

/** The least memory ordering that an operation needs, as in C++. */
enum Ordering: int
{
    case Relaxed = 0;
    case Acquire = 1;
    case Release = 2;
    case AcqRel = 3;
    case SeqCst = 4;
}

/**
 * An int that every request and task can use, with no lock. It wraps at 64 bits.
 *
 * @strict-properties
 * @not-serializable
 */
final class Atomic implements Shareable
{
    public function __construct(int $initial = 0)
    {
    }

    /** Release and AcqRel throw `InvalidOrderingException`. */
    public function load(Ordering $order = Ordering::SeqCst): int
    {
    }

    /** Acquire and AcqRel throw `InvalidOrderingException`. */
    public function store(int $value, Ordering $order = Ordering::SeqCst): void
    {
    }

    /** Returns the old value. */
    public function swap(int $value, Ordering $order = Ordering::SeqCst): int
    {
    }

    /** Stores `$new`, and returns true, if the value is `$expect`. `$failure` orders a load. */
    public function compareAndSet(
        int $expect,
        int $new,
        Ordering $success = Ordering::SeqCst,
        Ordering $failure = Ordering::SeqCst,
    ): bool {
    }

    /** Applies `+=`, and returns the old value. */
    public function fetchAdd(int $delta, Ordering $order = Ordering::SeqCst): int
    {
    }

    /** Applies `-=`, and returns the old value. */
    public function fetchSub(int $delta, Ordering $order = Ordering::SeqCst): int
    {
    }

    /** Applies `&=`, and returns the old value. */
    public function fetchAnd(int $mask, Ordering $order = Ordering::SeqCst): int
    {
    }

    /** Applies `|=`, and returns the old value. */
    public function fetchOr(int $mask, Ordering $order = Ordering::SeqCst): int
    {
    }

    /** Applies `^=`, and returns the old value. */
    public function fetchXor(int $mask, Ordering $order = Ordering::SeqCst): int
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

/**
 * A bool that every request and task can use, with no lock.
 *
 * @strict-properties
 * @not-serializable
 */
final class Flag implements Shareable
{
    public function __construct(bool $initial = false)
    {
    }

    /** Release and AcqRel throw `InvalidOrderingException`. */
    public function load(Ordering $order = Ordering::SeqCst): bool
    {
    }

    /** Acquire and AcqRel throw `InvalidOrderingException`. */
    public function store(bool $value, Ordering $order = Ordering::SeqCst): void
    {
    }

    /** Returns the old value. */
    public function swap(bool $value, Ordering $order = Ordering::SeqCst): bool
    {
    }

    /** Stores `$new`, and returns true, if the value is `$expect`. `$failure` orders a load. */
    public function compareAndSet(
        bool $expect,
        bool $new,
        Ordering $success = Ordering::SeqCst,
        Ordering $failure = Ordering::SeqCst,
    ): bool {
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
