<?php

/** @generate-class-entries */

namespace OxPHP\Shared;

/**
 * A bounded first-in, first-out queue between any requests and tasks. Every `$ms` is above 0.
 *
 * @strict-properties
 * @not-serializable
 */
final class Channel implements Shareable, \Countable
{
    public function __construct(int $capacity)
    {
    }

    /** Never waits: Ok, Empty or Closed. */
    public function tryRecv(): Channel\RecvResult
    {
    }

    /** Waits for an item: Ok or Closed. */
    public function recv(): Channel\RecvResult
    {
    }

    /** Ok, Timeout or Closed. */
    public function recvTimeout(int $ms): Channel\RecvResult
    {
    }

    /** Never waits: Ok, Full or Closed. */
    public function trySend(mixed $value): Channel\SendResult
    {
    }

    /** Waits for room: Ok or Closed. */
    public function send(mixed $value): Channel\SendResult
    {
    }

    /** Ok, Timeout or Closed. */
    public function sendTimeout(mixed $value, int $ms): Channel\SendResult
    {
    }

    /** Returns how many of the values, from the first, went in before the deadline or a close. */
    public function sendMany(array $values, int $ms): int
    {
    }

    /** Returns a list once it has `$max` items, or at the deadline, or once closed and empty. */
    public function recvMany(int $max, int $ms): array
    {
    }

    /** The items that are set aside, because their receivers could not decode them. */
    public function countUnreadable(): int
    {
    }

    /** Puts those items first in the channel again, and returns how many. */
    public function retryUnreadable(): int
    {
    }

    /** Deletes those items, and returns how many. */
    public function discardUnreadable(): int
    {
    }

    /** True for the call that closed it. What is buffered can still be received. */
    public function close(): bool
    {
    }

    public function isClosed(): bool
    {
    }

    /** The items that are buffered. */
    public function count(): int
    {
    }

    /** Equal for all handles on one channel. */
    public function id(): int
    {
    }
}
