<?php

declare(strict_types=1);

namespace Troupe\WebSocket;

use Troupe\WebSocket\Internal\Line;

/**
 * One client of a `WebSocket` service, which makes these objects.
 *
 * @winter WebSocket\Connection
 */
final class Connection
{
    /** @var array<string, mixed> */
    private array $values = [];

    /** `$remoteAddress` is `ip:port`, with brackets around an IPv6 address. */
    public function __construct(
        public readonly int $id,
        public readonly string $remoteAddress,
        private readonly HttpRequest $request,
        private readonly Line $line,
    ) {
    }

    public function request(): HttpRequest
    {
        return $this->request;
    }

    /**
     * It never waits: false means that the client has gone or is behind, and the message is dropped.
     * What is not UTF-8 goes as binary.
     *
     * @throws \LogicException during the handshake
     */
    public function send(string $data): bool
    {
        return $this->socket()->trySend($data);
    }

    /** @throws \LogicException during the handshake */
    public function sendBinary(string $data): bool
    {
        return $this->socket()->trySend($data, binary: true);
    }

    /** After what has been sent. During the handshake, it refuses the client. */
    public function close(int $code = 1000, string $reason = ''): void
    {
        if ($this->line->socket === null) {
            $this->line->wasClosedEarly = true;
        } else {
            $this->line->socket->close($code, $reason);
        }
    }

    public function isOpen(): bool
    {
        return $this->line->socket?->isOpen() ?? false;
    }

    public function set(string $key, mixed $value): void
    {
        $this->values[$key] = $value;
    }

    public function get(string $key): mixed
    {
        return $this->values[$key] ?? null;
    }

    public function has(string $key): bool
    {
        return array_key_exists($key, $this->values);
    }

    private function socket(): Socket
    {
        return $this->line->socket ?? throw new \LogicException('nothing can be sent before onOpen()');
    }
}
