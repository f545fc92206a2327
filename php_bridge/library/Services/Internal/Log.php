<?php

declare(strict_types=1);

namespace Troupe\Services\Internal;

/** The daemon's log, with the methods of PSR-3. */
class Log
{
    private const LEVELS = ['debug', 'info', 'notice', 'warning', 'error', 'critical', 'alert', 'emergency'];

    final public function __construct(private readonly string $name)
    {
    }

    public static function named(string $name): self
    {
        return interface_exists(\Psr\Log\LoggerInterface::class) ? new PsrLog($name) : new self($name);
    }

    /** What `$context` has for no placeholder follows the message. */
    public function log(mixed $level, mixed $message, array $context = []): void
    {
        if (!in_array($level, self::LEVELS, true)) {
            $class = $this instanceof \Psr\Log\LoggerInterface
                ? \Psr\Log\InvalidArgumentException::class
                : \InvalidArgumentException::class;
            throw new $class('the level must be one of ' . implode(', ', self::LEVELS));
        }
        [$message, $filled, $rest] = [(string) $message, [], ''];
        foreach ($context as $key => $value) {
            if (str_contains($message, '{' . $key . '}')) {
                $filled['{' . $key . '}'] = self::text($value);
            } else {
                $rest .= " $key=" . self::text($value);
            }
        }
        write_log($level, "{$this->name}: " . strtr($message, $filled) . $rest);
    }

    public function debug(mixed $message, array $context = []): void
    {
        $this->log(__FUNCTION__, $message, $context);
    }

    public function info(mixed $message, array $context = []): void
    {
        $this->log(__FUNCTION__, $message, $context);
    }

    public function notice(mixed $message, array $context = []): void
    {
        $this->log(__FUNCTION__, $message, $context);
    }

    public function warning(mixed $message, array $context = []): void
    {
        $this->log(__FUNCTION__, $message, $context);
    }

    public function error(mixed $message, array $context = []): void
    {
        $this->log(__FUNCTION__, $message, $context);
    }

    public function critical(mixed $message, array $context = []): void
    {
        $this->log(__FUNCTION__, $message, $context);
    }

    public function alert(mixed $message, array $context = []): void
    {
        $this->log(__FUNCTION__, $message, $context);
    }

    public function emergency(mixed $message, array $context = []): void
    {
        $this->log(__FUNCTION__, $message, $context);
    }

    private static function text(mixed $value): string
    {
        return match (true) {
            $value instanceof \Throwable =>
                $value::class . ": {$value->getMessage()} in {$value->getFile()}:{$value->getLine()}",
            is_string($value), $value instanceof \Stringable => (string) $value,
            default => (string) json_encode($value, JSON_PARTIAL_OUTPUT_ON_ERROR | JSON_UNESCAPED_SLASHES),
        };
    }
}
