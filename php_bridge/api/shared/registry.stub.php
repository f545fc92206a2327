<?php

/** @generate-class-entries */

namespace OxPHP\Shared;

/**
 * Process-wide names for Shared objects. A method that takes a factory returns the object bound to
 * `$key`, and first binds `$factory()` if there is none. Callers that race wait for one factory.
 * If that fails, the key stays free, and the next runs its own. A key that is bound to another
 * type, or a result of another type, throws `TypeException`. A key must not be empty.
 *
 * @strict-properties
 * @not-serializable
 */
final class Registry
{
    /** Throws `SharedException`. */
    public function __construct()
    {
    }

    public static function map(string $key, callable $factory): Map
    {
    }

    public static function counter(string $key, callable $factory): Counter
    {
    }

    public static function atomic(string $key, callable $factory): Atomic
    {
    }

    public static function flag(string $key, callable $factory): Flag
    {
    }

    public static function once(string $key, callable $factory): Once
    {
    }

    public static function mutex(string $key, callable $factory): Mutex
    {
    }

    public static function channel(string $key, callable $factory): Channel
    {
    }

    public static function pool(string $key, callable $factory): Pool
    {
    }

    /** For an object of any type. */
    public static function global(string $key, callable $factory): Shareable
    {
    }

    /** True if the key was bound. Handles on its object go on working. */
    public static function remove(string $key): bool
    {
    }

    /** A list of the bound keys, without those whose factory is still running. */
    public static function keys(): array
    {
    }

    /** The Shared objects that are alive, with a name or without. */
    public static function count(): int
    {
    }

    /** The bytes that they count for, against `shared.max_bytes`. */
    public static function memoryUsage(): int
    {
    }
}
