<?php

function attempt(callable $call): void
{
    try {
        echo json_encode($call()), "\n";
    } catch (Throwable $thrown) {
        echo (new ReflectionClass($thrown))->getShortName(), ': ', $thrown->getMessage(), "\n";
    }
}

/** In a test's run against Redis, the same object there. */
function stored(object $model): object
{
    static $count = 0;
    return getenv('STORED') ? OxPHP\Shared\Registry::global('stored.' . ++$count, fn () => $model) : $model;
}

function round_trip(mixed $value): mixed
{
    $channel = stored(new OxPHP\Shared\Channel(1));
    $channel->send($value);
    return $channel->recv()->value();
}
