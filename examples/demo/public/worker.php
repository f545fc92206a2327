<?php

declare(strict_types=1);

use Demo\FanOut;
use Demo\StampQueue;

require __DIR__ . '/../src/FanOut.php';
require __DIR__ . '/../src/StampQueue.php';

// This part runs once on each worker thread, and what it builds stays for every request.
$page = file_get_contents(__DIR__ . '/../page.html');
$queue = StampQueue::start();

$reply = static function (int $status, array $data): void {
    http_response_code($status);
    header('Content-Type: application/json');
    echo json_encode($data, JSON_THROW_ON_ERROR);
};

$enqueue = static function (mixed $word) use ($queue, $reply): void {
    if (!is_string($word) || preg_match('/\A.{1,40}\z/u', $word) !== 1) {
        $reply(422, ['error' => 'Give a word of 1 to 40 characters.']);
    } elseif ($receipt = $queue->submit($word)) {
        $reply(200, $receipt);
    } else {
        $reply(503, ['error' => 'The queue is full or closed. Try again shortly.']);
    }
};

// This part runs for each request, in a fiber of its own.
oxphp_worker(static function () use ($page, $reply, $enqueue): void {
    match ($_SERVER['REQUEST_METHOD'] . ' ' . explode('?', $_SERVER['REQUEST_URI'])[0]) {
        'GET /', 'HEAD /' => print $page,
        'POST /fan-out' => $reply(200, FanOut::run()),
        'POST /queue' => $enqueue($_POST['word'] ?? null),
        default => $reply(404, ['error' => 'There is no such page.']),
    };
});
