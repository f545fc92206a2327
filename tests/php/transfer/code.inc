<?php

function run(Closure $task, mixed ...$arguments): mixed
{
    return oxphp_async_await(oxphp_async($task, ...$arguments));
}

function show(Closure $task, mixed ...$arguments): void
{
    try {
        echo json_encode(run($task, ...$arguments)), "\n";
    } catch (OxPHP\Async\AsyncException $failure) {
        echo $failure->getMessage(), "\n";
    }
}

function write(string $name, string $code): string
{
    file_put_contents(__DIR__ . "/$name", "<?php\n$code");
    return __DIR__ . "/$name";
}
