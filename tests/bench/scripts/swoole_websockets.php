<?php

// php swoole_websockets.php PORT echo|broadcast. Base mode is Swoole's fastest, and in it a worker
// can reach only its own connections, so there is one.

$server = new Swoole\WebSocket\Server('127.0.0.1', (int) $argv[1], SWOOLE_BASE);
$server->set(['worker_num' => 1, 'backlog' => 4096, 'log_level' => SWOOLE_LOG_ERROR]);
$server->on('open', static function ($server, $request): void {
    $server->push($request->fd, 'ready');
});
$server->on('message', match ($argv[2]) {
    'echo' => static function ($server, $frame): void {
        $server->push($frame->fd, $frame->data);
    },
    'broadcast' => static function ($server, $frame): void {
        foreach ($server->connections as $fd) {
            if ($server->isEstablished($fd)) {
                $server->push($fd, $frame->data);
            }
        }
    },
});
$server->start();
