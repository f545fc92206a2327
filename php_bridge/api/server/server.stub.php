<?php

/** @generate-class-entries */

namespace {
    /**
     * Calls the handler for each request, in a fiber of its own. Returns true when the worker has
     * retired and its requests have ended; the script then goes on. In classic mode it warns, and
     * returns false.
     */
    function oxphp_worker(callable $handler): bool
    {
    }

    /** Whether this thread serves requests in worker mode. */
    function oxphp_is_worker(): bool
    {
    }

    /** This thread's place in its pool, from 0. */
    function oxphp_worker_id(): int
    {
    }

    /** The same as the X-Request-ID header of the response. Empty outside a request. */
    function oxphp_request_id(): string
    {
    }

    /** Waits for at least a millisecond, while the thread serves others. Zero or less is no wait. */
    function oxphp_sleep(float $seconds): void
    {
    }

    /** Like oxphp_sleep(). */
    function oxphp_usleep(int $microseconds): void
    {
    }

    /** Always true. */
    function oxphp_superglobals_enabled(): bool
    {
    }

    /**
     * `version`, `worker_id`, `request_time` (0.0 outside a request), `worker_mode` and `runtime_hooks`.
     *
     * @return array<string, mixed>
     */
    function oxphp_server_info(): array
    {
    }

    /** @return array<string, string> the request's headers, named as FPM names them */
    function getallheaders(): array
    {
    }

    /** @alias getallheaders */
    function apache_request_headers(): array
    {
    }
}

namespace OxPHP\Server {
    /**
     * The thread that runs this code.
     *
     * @strict-properties
     * @not-serializable
     */
    final class Worker
    {
        private static ?Worker $current = null;

        private function __construct()
        {
        }

        /** Throws an Error. */
        public function __clone(): void
        {
        }

        public static function current(): Worker
        {
        }

        /** @implementation-alias oxphp_is_worker */
        public static function isWorkerMode(): bool
        {
        }

        /** @implementation-alias oxphp_worker_id */
        public function id(): int
        {
        }

        /** When this thread started, as microtime(true) gives it. */
        public function startTime(): float
        {
        }

        /** The requests that this thread has begun, the current one included. */
        public function requestCount(): int
        {
        }

        /** The bytes in use on this thread's PHP heap. */
        public function memoryUsage(): int
        {
        }

        /** The resident bytes of the whole process. */
        public function rss(): int
        {
        }

        /** `php.max_memory_mib` in bytes, or 0 if there is no limit. */
        public function maxMemoryBytes(): int
        {
        }

        /** Has this thread replaced; its requests finish. It does nothing in classic mode. */
        public function scheduleExit(): void
        {
        }

        public function isExitScheduled(): bool
        {
        }

        /** `scheduled`, `max_memory` or `error`; null while none of them has retired the thread. */
        public function exitReason(): ?string
        {
        }

        /**
         * The same as oxphp_worker(). `$maxConcurrent` lowers `php.max_fibers` for this worker.
         *
         * @throws Exception\InvalidServeContextException in classic mode, or if it is nested
         */
        public function serve(callable $handler, ?int $maxConcurrent = null): void
        {
        }
    }
}

namespace OxPHP\Server\Exception {
    class InvalidServeContextException extends \RuntimeException
    {
    }
}
