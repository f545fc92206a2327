<?php
/** Prints what the call throws. */
function thrown(Closure $call): void
{
    try {
        $call();
        echo "nothing\n";
    } catch (Throwable $error) {
        echo (new ReflectionClass($error))->getShortName(), ': ', $error->getMessage(), "\n";
    }
}
