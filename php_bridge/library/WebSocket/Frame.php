<?php

declare(strict_types=1);

namespace Troupe\WebSocket;

/**
 * One whole message from a client.
 *
 * @winter WebSocket\Frame
 */
final readonly class Frame
{
    public function __construct(public string $data, public bool $isBinary = false)
    {
    }
}
