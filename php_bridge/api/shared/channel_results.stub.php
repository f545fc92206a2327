<?php

/** @generate-class-entries */

namespace OxPHP\Shared\Channel;

enum RecvStatus
{
    case Ok;
    case Empty;
    case Timeout;
    case Closed;
}

enum SendStatus
{
    case Ok;
    case Full;
    case Timeout;
    case Closed;
}

/**
 * How a receive ended, and its item if it got one.
 *
 * @strict-properties
 * @not-serializable
 */
final class RecvResult
{
    private function __construct()
    {
    }

    public function isOk(): bool
    {
    }

    public function isEmpty(): bool
    {
    }

    public function isTimeout(): bool
    {
    }

    public function isClosed(): bool
    {
    }

    /** Throws `SharedException` unless the result is Ok. */
    public function value(): mixed
    {
    }

    public function valueOr(mixed $default): mixed
    {
    }

    public function status(): RecvStatus
    {
    }
}

/**
 * How a send ended.
 *
 * @strict-properties
 * @not-serializable
 */
final class SendResult
{
    private function __construct()
    {
    }

    public function isOk(): bool
    {
    }

    public function isFull(): bool
    {
    }

    public function isTimeout(): bool
    {
    }

    public function isClosed(): bool
    {
    }

    public function status(): SendStatus
    {
    }
}
