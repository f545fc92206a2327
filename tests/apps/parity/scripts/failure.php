<?php

header('X-Early: 1');
isset($_GET['display']) && ini_set('display_errors', '1');
isset($_GET['code']) && http_response_code((int) $_GET['code']);
isset($_GET['handler']) && set_exception_handler(fn ($error) => print 'handled ' . $error::class);
register_shutdown_function(fn () => print ' last error: ' . (error_get_last()['type'] ?? 'none'));
echo str_repeat('x', $_GET['printed'] ?? 0);

match ($_GET['case']) {
    'exception' => throw new RuntimeException('on purpose'),
    'undefined_function' => undefined(),
    'syntax' => eval('('),
    'missing_file' => require '/nowhere.php',
    'compile_error' => eval('class Twice { const A = 1, A = 2; }'),
    'one_large_allocation' => range(1, 200_000_000),
    'recursion' => ($again = function () use (&$again) {
        $again();
    })(),
    'warning' => trigger_error('a <b> warning', E_USER_WARNING),
};
