<?php

/** @generate-class-entries */

namespace {
    /**
     * A new object for the current request.
     *
     * @throws \OxPHP\Http\Exception\NoActiveRequestException
     */
    function oxphp_http_request(): \OxPHP\Http\RequestInterface
    {
    }
}

namespace OxPHP\Http\Exception {
    class NoActiveRequestException extends \RuntimeException
    {
    }

    /** The caller is a task. */
    class AsyncContextException extends NoActiveRequestException
    {
    }

    /** The caller is a worker script, outside its handler. */
    class WorkerIdleException extends NoActiveRequestException
    {
    }
}

namespace OxPHP\Http {
    interface RequestInterface
    {
        public function method(): string;

        /** Ignores letter case. */
        public function isMethod(string $method): bool;

        /** As sent: not decoded, and without the query. */
        public function path(): string;

        /** Without a default port. Only the path and query if the client named no host. */
        public function fullUri(): string;

        /** This and the next four follow what a trusted proxy says. */
        public function scheme(): string;

        public function isSecure(): bool;

        /** Empty if the client named none. */
        public function host(): string;

        public function port(): int;

        public function ip(): string;

        public function queryString(): ?string;

        /** Such as `HTTP/1.1`. */
        public function httpProtocol(): string;

        /** Such as `1.1`. */
        public function httpProtocolVersion(): string;

        public function startTime(bool $asFloat = false): int|float;

        /** One of the first 1000 parameters, or all. Names stay as sent, `[]` too; the last repeat wins. */
        public function query(?string $key = null, mixed $default = null): mixed;

        /** One field of a form, multipart or JSON body, or all. Other types and bad JSON give null. */
        public function payload(?string $key = null, mixed $default = null): mixed;

        public function body(): string;

        public function contentType(): ?string;

        /** Ignores letter case. Repeats are joined. */
        public function header(string $name, ?string $default = null): ?string;

        public function hasHeader(string $name): bool;

        /** By name, in lower case. */
        public function headers(): array;

        /** Percent-decoded, with `+` kept. The first repeat wins. */
        public function cookie(string $name, ?string $default = null): ?string;

        public function cookies(): array;

        /** The first upload of a field. */
        public function file(string $name): ?UploadedFileInterface;

        /** The uploads of a field, or of all, as a flat list. */
        public function files(?string $name = null): array;

        /** The application's own values, which belong to this object. */
        public function attributes(): AttributesInterface;

        /** Null unless a session is open. */
        public function session(): ?SessionInterface;
    }

    interface AttributesInterface
    {
        public function get(string $key, mixed $default = null): mixed;

        public function set(string $key, mixed $value): void;

        public function has(string $key): bool;

        public function remove(string $key): void;

        public function all(): array;
    }

    interface SessionInterface
    {
        public function id(): string;

        public function name(): string;

        public function get(string $key, mixed $default = null): mixed;

        public function has(string $key): bool;

        public function all(): array;
    }

    /**
     * It works only in the request that made it, and throws `NoActiveRequestException` elsewhere.
     *
     * @strict-properties
     * @not-serializable
     */
    final class Request implements RequestInterface
    {
        private int $serial;
        private mixed $payload = null;
        private ?Attributes $attributes = null;

        private function __construct()
        {
        }

        public function method(): string
        {
        }

        public function isMethod(string $method): bool
        {
        }

        public function path(): string
        {
        }

        public function fullUri(): string
        {
        }

        public function scheme(): string
        {
        }

        public function isSecure(): bool
        {
        }

        public function host(): string
        {
        }

        public function port(): int
        {
        }

        public function ip(): string
        {
        }

        public function queryString(): ?string
        {
        }

        public function httpProtocol(): string
        {
        }

        public function httpProtocolVersion(): string
        {
        }

        public function startTime(bool $asFloat = false): int|float
        {
        }

        public function query(?string $key = null, mixed $default = null): mixed
        {
        }

        public function payload(?string $key = null, mixed $default = null): mixed
        {
        }

        public function body(): string
        {
        }

        public function contentType(): ?string
        {
        }

        public function header(string $name, ?string $default = null): ?string
        {
        }

        public function hasHeader(string $name): bool
        {
        }

        public function headers(): array
        {
        }

        public function cookie(string $name, ?string $default = null): ?string
        {
        }

        public function cookies(): array
        {
        }

        public function file(string $name): ?UploadedFileInterface
        {
        }

        public function files(?string $name = null): array
        {
        }

        public function attributes(): AttributesInterface
        {
        }

        public function session(): ?SessionInterface
        {
        }
    }

    /**
     * Values that one layer of an application leaves for the next.
     *
     * @strict-properties
     * @not-serializable
     */
    final class Attributes implements AttributesInterface
    {
        private array $values = [];

        /** @implementation-alias OxPHP\Http\Request::__construct */
        private function __construct()
        {
        }

        public function get(string $key, mixed $default = null): mixed
        {
        }

        public function set(string $key, mixed $value): void
        {
        }

        public function has(string $key): bool
        {
        }

        public function remove(string $key): void
        {
        }

        public function all(): array
        {
        }
    }

    /**
     * A live view of `$_SESSION`. It works only in the request that made it.
     *
     * @strict-properties
     * @not-serializable
     */
    final class Session implements SessionInterface
    {
        private int $serial;

        /** @implementation-alias OxPHP\Http\Request::__construct */
        private function __construct()
        {
        }

        public function id(): string
        {
        }

        public function name(): string
        {
        }

        public function get(string $key, mixed $default = null): mixed
        {
        }

        public function has(string $key): bool
        {
        }

        public function all(): array
        {
        }
    }
}
