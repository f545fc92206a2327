<?php

// One request holds a session, files and sockets. Another lists those of them that its child has.

$list = getenv('GATES') . '/held';
if (isset($_GET['gate'])) {
    session_start();
    $held = [fopen(__FILE__, 'r'), tmpfile(), $listener = stream_socket_server('tcp://127.0.0.1:0')];
    $held[] = stream_socket_client('tcp://' . stream_socket_get_name($listener, false));
    $held[] = stream_socket_accept($listener);
    $held[] = popen('cat', 'w');
    file_put_contents($list, json_encode(array_map(fn ($each) => fstat($each)['ino'], $held)));
    pause();
} else {
    exec('for each in /proc/$$/fd/*; do stat -L -c %i $each; readlink $each; done 2>/dev/null', $inherited);
    answer([...array_intersect(json_decode(file_get_contents($list)), $inherited), ...preg_grep('/sess_/', $inherited)]);
}
