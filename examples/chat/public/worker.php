<?php

declare(strict_types=1);

use Troupe\Topic;
use Troupe\WebSocket\Socket;

$page = file_get_contents(__DIR__ . '/../page.html');

// Gives null for what is not 1 to `$longest` characters on one line.
$line = static fn (mixed $given, int $longest): ?string
    => is_string($given) && preg_match("/\\A.{1,$longest}\\z/u", $given) === 1 ? $given : null;

$say = static function (string $name, string $text): void {
    Topic::publish('room', json_encode(['name' => $name, 'text' => $text], JSON_THROW_ON_ERROR));
};

// Each client has a fiber of its own, which is suspended while it waits in receive().
$chat = static function () use ($line, $say): void {
    $name = $line($_GET['name'] ?? null, 20) ?? 'Guest';
    $socket = Socket::accept();
    $socket->subscribe('room');
    $say($name, 'has joined');
    while (($message = $socket->receive()) !== null) {
        if ($line($message, 500) !== null) {
            $say($name, $message);
        }
    }
    $say($name, 'has left');
};

oxphp_worker(static function () use ($page, $chat): void {
    match (explode('?', $_SERVER['REQUEST_URI'])[0]) {
        '/' => print $page,
        '/socket' => $chat(),
        default => http_response_code(404),
    };
});
