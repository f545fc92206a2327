<?php

// Runs scripts/NAME.php for /index.php/NAME: under FPM, and in both of Troupe's modes.

require getenv('GATES_PHP');

if (!function_exists('oxphp_usleep')) {
    function oxphp_usleep(int $microseconds): void
    {
        usleep($microseconds);
    }
}

function answer(mixed $value): void
{
    echo json_encode($value, JSON_PRETTY_PRINT | JSON_UNESCAPED_SLASHES | JSON_INVALID_UTF8_SUBSTITUTE | JSON_THROW_ON_ERROR);
}

/** Waits at the gate that the query names, if it names one. */
function pause(): void
{
    isset($_GET['gate']) && gate($_GET['gate']);
}

$handler = static fn () => require __DIR__ . '/scripts/' . explode('/', $_SERVER['PATH_INFO'])[1] . '.php';
function_exists('oxphp_is_worker') && oxphp_is_worker() ? oxphp_worker($handler) : $handler();
