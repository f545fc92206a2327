<?php

$functions = [
    'pcntl_fork', 'pcntl_signal', 'pcntl_alarm', 'pcntl_exec', 'pcntl_async_signals', 'dl', 'chroot',
    'cli_set_process_title', 'fastcgi_finish_request', 'getallheaders', 'apache_request_headers', 'putenv',
    'posix_getpid', 'posix_getpwuid', 'proc_open',
];
answer([
    'sapi' => PHP_SAPI,
    'functions' => array_filter($functions, function_exists(...)),
    'pcntl' => [extension_loaded('pcntl'), defined('SIGTERM')],
    'standard streams' => defined('STDIN'),
    'output buffers' => array_map(fn ($buffer) => [$buffer['name'], $buffer['chunk_size']], ob_get_status(true)),
    'status' => http_response_code(),
    'headers' => headers_list(),
]);
