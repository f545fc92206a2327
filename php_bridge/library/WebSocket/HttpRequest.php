<?php

declare(strict_types=1);

namespace Troupe\WebSocket;

/**
 * The request with which a client asked for its WebSocket.
 *
 * @winter Http\Contracts\HttpRequest
 */
final class HttpRequest
{
    /** @var array<string, string> */
    private array $headers = [];

    /** @param list<array{string, string}> $headers names and values, as they came */
    public function __construct(
        private readonly string $method,
        private readonly string $uri,
        array $headers,
        private readonly string $clientIp,
        private readonly bool $isSecure,
    ) {
        foreach ($headers as [$name, $value]) {
            $name = strtolower($name);
            $separator = $name === 'cookie' ? '; ' : ', ';
            $this->headers[$name] = isset($this->headers[$name]) ? $this->headers[$name] . $separator . $value : $value;
        }
    }

    public function getMethod(): string
    {
        return $this->method;
    }

    /** The path and the query. */
    public function getUri(): string
    {
        return $this->uri;
    }

    /** As `$_GET` would be. */
    public function getQueryParams(): array
    {
        parse_str(explode('?', $this->uri, 2)[1] ?? '', $parameters);
        return $parameters;
    }

    public function getHeader(string $name): ?string
    {
        return $this->headers[strtolower($name)] ?? null;
    }

    /** @return array<string, string> by their names in lower case */
    public function getHeaders(): array
    {
        return $this->headers;
    }

    public function getCookie(string $name): ?string
    {
        foreach (explode(';', $this->headers['cookie'] ?? '') as $pair) {
            $parts = explode('=', trim($pair), 2);
            if ($parts[0] === $name) {
                return rawurldecode($parts[1] ?? '');
            }
        }
        return null;
    }

    public function getClientIp(): string
    {
        return $this->clientIp;
    }

    public function isSecure(): bool
    {
        return $this->isSecure;
    }
}
