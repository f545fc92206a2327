<?php

declare(strict_types=1);

require_once getenv('GATES_PHP');

/** Leaves a value for the test: see JobHost.notes(). */
function note(mixed $value): void
{
    file_put_contents(getenv('NOTES'), json_encode($value, JSON_PRESERVE_ZERO_FRACTION) . "\n", FILE_APPEND);
}

function queue(string $name = 'default'): Troupe\Jobs\Queue
{
    return Troupe\Jobs\Queue::named($name);
}

/** A job that waits at a gate, and then notes which attempt it is. */
function held(string $name = 'held'): void
{
    gate($name);
    note([$name, Troupe\Jobs\Job::current()->attempts]);
}

/** A job that runs any code. */
function run(string $code): void
{
    $job = Troupe\Jobs\Job::current();
    eval("$code;");
}

/** Answers with the value of the expression in the request's body, or with what it threw. */
function evaluate(): void
{
    try {
        echo json_encode(eval('return ' . file_get_contents('php://input') . ';'), JSON_PRESERVE_ZERO_FRACTION);
    } catch (Throwable $thrown) {
        echo json_encode((new ReflectionClass($thrown))->getShortName() . ': ' . $thrown->getMessage());
    }
}
