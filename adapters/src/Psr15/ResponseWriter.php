<?php

declare(strict_types=1);

namespace Troupe\Adapters\Psr15;

use Psr\Http\Message\ResponseInterface;
use Psr\Http\Message\StreamInterface;

/** Sends a PSR-7 response as the running request's. */
final class ResponseWriter
{
    private const PIECE_BYTES = 65536;
    private const WITHOUT_BODY = [204, 205, 304];

    public static function write(ResponseInterface $response, string $method): void
    {
        $body = $response->getBody();
        // Slim's NonBufferedBody has sent the whole response by itself.
        if (!$body->isReadable() && headers_sent()) {
            return;
        }
        // A pipe or a socket claims a size of 0.
        $size = $body->isSeekable() ? $body->getSize() : null;
        if (in_array($response->getStatusCode(), self::WITHOUT_BODY, true)) {
            self::writeHead($response);
        } elseif ($method === 'HEAD') {
            // A framework may have emptied the body, so 0 says nothing of what GET would give.
            $addsLength = $size > 0 && !$response->hasHeader('Content-Length');
            self::writeHead($addsLength ? $response->withHeader('Content-Length', (string) $size) : $response);
        } else {
            self::writeWhole($response, isLive: $size === null);
        }
    }

    private static function writeWhole(ResponseInterface $response, bool $isLive): void
    {
        $pieces = self::piecesOf($response->getBody(), self::declaredLength($response) ?? PHP_INT_MAX);
        if (!$isLive) {
            // Until the head is written, a body that cannot be read still gives a plain 500.
            $pieces->current();
        }
        self::writeHead($response);
        try {
            if ($isLive) {
                oxphp_stream_flush();
            }
            for (; $pieces->valid(); $pieces->next()) {
                echo $pieces->current();
                if (oxphp_is_streaming()) {
                    oxphp_stream_flush();
                }
            }
        } catch (\Throwable $failure) {
            // Only a stream can be cut off, so that the client does not take a part for the whole.
            oxphp_stream_flush();
            throw $failure;
        }
    }

    private static function writeHead(ResponseInterface $response): void
    {
        foreach ($response->getHeaders() as $name => $values) {
            // session_start() and setcookie() may have set cookies too.
            $replaces = strcasecmp((string) $name, 'Set-Cookie') !== 0;
            foreach ($values as $value) {
                header("$name: $value", $replaces);
                $replaces = false;
            }
        }
        // This comes last, since PHP changes the status for `Location` and `WWW-Authenticate`.
        header("HTTP/1.1 {$response->getStatusCode()} {$response->getReasonPhrase()}");
    }

    private static function declaredLength(ResponseInterface $response): ?int
    {
        $length = $response->getHeaderLine('Content-Length');
        return ctype_digit($length) ? (int) $length : null;
    }

    /** @return \Generator<string> */
    private static function piecesOf(StreamInterface $body, int $bytesLeft): \Generator
    {
        // Such as Diactoros's CallbackStream.
        if (!$body->isReadable()) {
            yield (string) $body;
            return;
        }
        if ($body->isSeekable()) {
            $body->rewind();
        }
        while ($bytesLeft > 0 && !$body->eof()) {
            $piece = $body->read(min($bytesLeft, self::PIECE_BYTES));
            $bytesLeft -= strlen($piece);
            yield $piece;
        }
    }
}
