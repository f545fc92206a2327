<?php

// php swoole_server.php PORT WORKERS. Base mode is Swoole's fastest.

ini_set('memory_limit', '-1');
$server = new Swoole\Http\Server('127.0.0.1', (int) $argv[1], SWOOLE_BASE);
$server->set([
    'worker_num' => (int) $argv[2],
    'backlog' => 4096,
    'hook_flags' => SWOOLE_HOOK_SLEEP,
    'log_level' => SWOOLE_LOG_ERROR,
]);
$server->on('request', static function ($request, $response): void {
    if (isset($request->get['ms'])) {
        usleep(1000 * (int) $request->get['ms']);
    }
    $response->end('hello');
});
$server->start();
