<?php

$names = ['REMOTE_ADDR', 'HTTP_HOST', 'REQUEST_METHOD', 'QUERY_STRING', 'SCRIPT_NAME', 'HTTP_X_OWN', 'HTTP_PROXY', 'GIVEN', 'ABSENT'];
foreach ($names as $name) {
    $seen[$name] = [
        'getenv' => getenv($name),
        'local' => getenv($name, true),
        'all' => getenv()[$name] ?? null,
        'server' => $_SERVER[$name] ?? null,
        'child' => shell_exec("echo \"[\$$name]\""),
    ];
}
answer($seen);
