<?php

/** @generate-class-entries */

namespace Troupe {
    /** Messages for every socket and event stream that has subscribed. Nothing is stored. */
    final class Topic
    {
        private function __construct()
        {
        }

        /**
         * With no `$binary`, it goes as text if it is UTF-8. `$event` names it for server-sent
         * events, which get no binary messages.
         */
        public static function publish(
            string $topic,
            string $data,
            ?WebSocket\Socket $except = null,
            ?bool $binary = null,
            ?string $event = null,
        ): void {
        }

        /**
         * Makes this response a stream of server-sent events, and leaves it to the daemon. The
         * script runs on, and what it prints from then on is dropped.
         */
        public static function stream(string $topic, string ...$more): void
        {
        }
    }

    /** Redis has not taken a message. */
    class TopicException extends \RuntimeException
    {
    }
}

namespace Troupe\WebSocket {
    /**
     * When its request ends, it closes, unless it has subscriptions: those go on with no PHP.
     *
     * @strict-properties
     * @not-serializable
     */
    final class Socket
    {
        /** The subprotocol that was agreed on. */
        public readonly ?string $protocol;

        private function __construct()
        {
        }

        /** Whether this request asks to become a WebSocket. */
        public static function isRequested(): bool
        {
        }

        /**
         * Upgrades this request, with the headers that it has set, and closes its session. One
         * that is no handshake, or is from a foreign origin, is refused, and ends as with `exit`.
         * `$protocols` are subprotocols, the best first. Null is as the settings say.
         */
        public static function accept(array $protocols = [], ?array $origins = null, ?bool $compression = null): Socket
        {
        }

        /** Suspends until a message comes. Null once the socket has closed, or at the timeout. */
        public function receive(?float $timeout = null): ?string
        {
        }

        /** Of the last message that `receive()` gave. */
        public function wasBinary(): bool
        {
        }

        /**
         * Suspends while the client is behind. False if the socket has closed. With no `$binary`, it
         * goes as text if it is UTF-8.
         */
        public function send(string $data, ?bool $binary = null): bool
        {
        }

        /** The same, but it drops the message, and gives false, where that would wait. */
        public function trySend(string $data, ?bool $binary = null): bool
        {
        }

        public function subscribe(string $topic): void
        {
        }

        public function unsubscribe(string $topic): void
        {
        }

        /** After what has been sent. `$reason` has up to 123 bytes. */
        public function close(int $code = 1000, string $reason = ''): void
        {
        }

        public function isOpen(): bool
        {
        }

        /** From whichever side closed it. 1006 if the connection broke, and null while it is open. */
        public function closeCode(): ?int
        {
        }

        public function closeReason(): string
        {
        }
    }
}

/** What Winter's `WebSocket` class is built on. These are not for applications. */
namespace Troupe\WebSocket\Internal {
    /**
     * Brings the handshakes for one path to a service.
     *
     * @strict-properties
     * @not-serializable
     */
    final class Door
    {
        /** Null is every path. */
        public function __construct(?string $path)
        {
        }

        /**
         * Suspends until a client comes, and gives its `id`, `method`, `uri`, `headers` (name and
         * value pairs), `address`, `port` and `secure`. One that is malformed or foreign is refused
         * here. Null once it is closed. Clients are accepted or refused in any order.
         */
        public function next(?array $origins): ?array
        {
        }

        /** Null if the client has gone, or the door has closed. The socket closes when its object ends. */
        public function accept(
            int $id,
            int $maxMessageBytes,
            float $pingAfter,
            array $headers,
        ): ?\Troupe\WebSocket\Socket {
        }

        /** It does nothing to a client that has been accepted or refused. */
        public function refuse(int $id, int $status): void
        {
        }

        /** Gives the code to close its sockets with: 1011 if it has failed, 1012 at a reload, or 1001. */
        public function close(): int
        {
        }

        /** Whether a fatal error has left this thread unfit to go on. */
        public function hasFailed(): bool
        {
        }
    }
}
