<?php

declare(strict_types=1);

namespace Troupe\WebSocket\Internal;

use Troupe\WebSocket\Socket;

/** What a `Connection` and its service both know of a client. */
final class Line
{
    /** Null until it is accepted. */
    public ?Socket $socket = null;

    public bool $wasClosedEarly = false;
}
