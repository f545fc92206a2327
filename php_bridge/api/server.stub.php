<?php

/** @generate-class-entries */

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
