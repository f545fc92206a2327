<?php

/** @generate-class-entries */

/**
 * Flushes every output buffer and completes the response. The script runs on under its time limit,
 * and its output is dropped. False if there is no response left to finish.
 */
function oxphp_finish_request(): bool
{
}

/** @alias oxphp_finish_request */
function fastcgi_finish_request(): bool
{
}

/**
 * With 103, sends the headers so far as early hints, and returns 1. With a status from 200 up, fixes
 * it and the headers as the response's own, and returns 0. Returns -1 once they are fixed.
 */
function headers_send(int $status = 200): int
{
}

/** Makes the response a stream, so that flush() sends. It sends nothing itself. False once finished. */
function oxphp_stream_start(): bool
{
}

/** Makes the response a stream, and sends its headers and every output buffer. False once finished. */
function oxphp_stream_flush(): bool
{
}

/** True after either call above, `Content-Type: text/event-stream` or `X-Accel-Buffering: no`. */
function oxphp_is_streaming(): bool
{
}
