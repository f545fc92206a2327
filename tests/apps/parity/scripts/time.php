<?php

set_time_limit(1);
$sockets = stream_socket_pair(STREAM_PF_UNIX, STREAM_SOCK_STREAM, 0);
stream_set_timeout($sockets[0], 1, 300_000);

match ($_GET['case']) {
    'sleep' => usleep(1_300_000),
    'socket' => fread($sockets[0], 1),
    'child' => exec('sleep 1.3'),
    'compute' => (function () {
        while (true) {
        }
    })(),
};
echo 'finished';
