<?php

/** @generate-class-entries */

namespace {
    /** @var int */
    const OXPHP_APM_OK = 1;

    /** @var int */
    const OXPHP_APM_ERROR = 2;

    /** Calls `$callback` inside a new span, with the span's number. What it throws fails the span. */
    function oxphp_apm_trace(string $name, callable $callback, ?array $attributes = null): mixed
    {
    }

    /** Returns the span's number, or 0 if there is none. */
    function oxphp_apm_start(string $name, ?array $attributes = null): int
    {
    }

    function oxphp_apm_end(int $span_id): void
    {
    }

    /** Here and below, no `$span_id` means the innermost span that is open. */
    function oxphp_apm_attribute(string $key, mixed $value, ?int $span_id = null): void
    {
    }

    function oxphp_apm_event(string $name, ?array $attributes = null, ?int $span_id = null): void
    {
    }

    /** Takes a `Throwable` or a message. */
    function oxphp_apm_error(mixed $exception, ?int $span_id = null): void
    {
    }

    /** 0 is unset. */
    function oxphp_apm_status(int $code, ?string $description = null, ?int $span_id = null): void
    {
    }

    /** These three are empty outside a trace. */
    function oxphp_apm_trace_id(): string
    {
    }

    function oxphp_apm_span_id(): string
    {
    }

    /** The value for a `traceparent` header. */
    function oxphp_apm_header(): string
    {
    }

    /** From now on, on all of the site's threads, this attribute wraps the functions that have it. */
    function oxphp_register_decorator(string $class): bool
    {
    }
}

namespace OxPHP\Apm {
    /** Each call is a span. */
    final class Trace
    {
        public readonly ?string $name;

        public function __construct(?string $name = null)
        {
        }
    }
}

namespace OxPHP\Decorator {
    interface AttributeInterface
    {
        /** If it throws, the function does not run. */
        public function before(Context $ctx): void;

        public function after(Context $ctx): void;
    }

    /**
     * @strict-properties
     * @not-serializable
     */
    final class Context
    {
        public readonly string $target;
        public readonly string $class;
        public readonly string $method;
        public readonly string $function;
        public readonly int $objectId;
        public readonly string $requestId;
        public readonly string $traceId;
        private array $params;
        private mixed $result;

        private function __construct()
        {
        }

        /** In order, with no names. */
        public function getParams(): array
        {
        }

        public function getResult(): mixed
        {
        }

        /** True in `after`, if the function has returned. */
        public function hasResult(): bool
        {
        }
    }

    class RejectedException extends \Exception
    {
    }

    class StackOverflowException extends \Exception
    {
    }
}

namespace Troupe\Internal {
    /**
     * A decorated function keeps one in a hidden variable, so that it ends as the function does.
     *
     * @strict-properties
     * @not-serializable
     */
    final class Decoration
    {
        private function __construct()
        {
        }
    }

    /** The compiler adds calls of these three. */
    function is_decorated(): bool
    {
    }

    function decorate(): Decoration
    {
    }

    function without_decoration(mixed $variables): mixed
    {
    }
}
