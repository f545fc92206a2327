<?php

/** @generate-class-entries */

namespace Troupe\Concurrent {
    /** A call of the method returns at once, and its body runs on an executor. */
    final class Async
    {
        public readonly ?string $executor;
        public readonly ?string $queue;

        /**
         * `$executor` is a name that Executors::named() knows. Null is the common executor. With a
         * `$queue` instead, a call pushes a durable job.
         */
        public function __construct(?string $executor = null, ?string $queue = null)
        {
        }
    }

    /** On a method of a #[Configuration] class: it builds the executor of that name. */
    final class Bean
    {
        public readonly ?string $name;

        public function __construct(?string $name = null)
        {
        }
    }

    /** The class has #[Bean] methods. */
    final class Configuration
    {
    }

    /** Accepted for Winter's sake. #[Async] works without it. */
    final class EnableAsync
    {
    }

    /** An executor's name is unknown, taken, or stands for something else. */
    class AsyncException extends \LogicException
    {
    }
}

/** What the compiler makes an #[Async] method call. These are not for applications. */
namespace Troupe\Concurrent\Internal {
    function is_async_body(): bool
    {
    }

    function submit_async_call(\Closure $task, array $arguments): mixed
    {
    }

    function run_async_body(string $method, array $arguments): mixed
    {
    }
}
