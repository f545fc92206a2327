<?php

/** @generate-class-entries */

namespace OxPHP\Shared\Map;

/**
 * What `Map::getMany()` returns. After a rewind it reads the values afresh.
 *
 * @strict-properties
 * @not-serializable
 */
final class KeyCursor implements \Iterator
{
    private function __construct()
    {
    }

    public function current(): mixed
    {
    }

    public function key(): mixed
    {
    }

    public function next(): void
    {
    }

    public function rewind(): void
    {
    }

    public function valid(): bool
    {
    }
}
