<?php

/** @generate-class-entries */

namespace OxPHP\Shared;

/**
 * Keys and values that every request and task can use. Each call is atomic for one key. The keys 1
 * and "1" differ. Null stands for an absent key, and cannot be stored.
 *
 * @strict-properties
 * @not-serializable
 */
final class Map implements Shareable
{
    /** A new key past `$maxEntries` throws `CapacityException`. Nothing is evicted. */
    public function __construct(?int $maxEntries = null)
    {
    }

    /** A copy of the value, or null. */
    public function get(int|string $key): mixed
    {
    }

    /** The key expires after `$ttlMs`, which is above 0. With null, it never does. */
    public function set(int|string $key, mixed $value, ?int $ttlMs = null): void
    {
    }

    /**
     * Returns null if it stored the value. Otherwise it returns the one there, and changes
     * nothing.
     */
    public function setIfAbsent(int|string $key, mixed $value, ?int $ttlMs = null): mixed
    {
    }

    /** Stores the value, and returns the old one or null. The key keeps its expiry. */
    public function swap(int|string $key, mixed $value): mixed
    {
    }

    /** Removes the key, and returns its value or null. */
    public function pop(int|string $key): mixed
    {
    }

    /** True if the key existed. */
    public function remove(int|string $key): bool
    {
    }

    /**
     * Stores `$new`, and returns true, if the value is `===` to `$expected`. Shared objects
     * compare by id. A null `$expected` means absent, and a null `$new` removes. The key keeps its
     * expiry.
     */
    public function compareAndSet(int|string $key, mixed $expected, mixed $new): bool
    {
    }

    /** Calls `set()` for each entry, and returns how many. If one throws, those before it stay. */
    public function setMany(iterable $entries): int
    {
    }

    /** Returns how many of the keys existed. */
    public function removeMany(iterable $keys): int
    {
    }

    /** Yields key => value. It reads each value when it gets there, and skips absent keys. */
    public function getMany(iterable $keys): \Iterator
    {
    }

    /**
     * Calls `$fn($key, $value)`, in no set order, until it returns false. `$fn` may use the map.
     * Keys that are added or removed meanwhile are skipped.
     */
    public function forEach(callable $fn): void
    {
    }

    /** Removes every key, and returns how many. */
    public function clear(): int
    {
    }

    /** The keys that have not expired. */
    public function count(): int
    {
    }

    /** Null if there is no limit. */
    public function maxEntries(): ?int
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
