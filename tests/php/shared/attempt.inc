<?php

function attempt(callable $call): void
{
    try {
        echo json_encode($call()), "\n";
    } catch (Throwable $thrown) {
        echo (new ReflectionClass($thrown))->getShortName(), ': ', $thrown->getMessage(), "\n";
    }
}

function round_trip(mixed $value): mixed
{
    $channel = new OxPHP\Shared\Channel(1);
    $channel->send($value);
    return $channel->recv()->value();
}
