<?php
/** Each pair ends only if its two halves overlap. */
function overlap(callable $start): void
{
    [$near, $far] = stream_socket_pair(STREAM_PF_UNIX, STREAM_SOCK_STREAM, 0);
    $start(fn () => fwrite($far, "read\n"));
    echo fgets($near);

    $start(fn () => fwrite($far, "selected\n"));
    $read = [$near];
    echo stream_select($read, $none, $none, null) ? fgets($near) : '';

    $start(function () use (&$woken) { $woken = "slept\n"; });
    while (!$woken) {
        usleep(100);
    }
    echo $woken;

    $server = stream_socket_server('tcp://127.0.0.1:0');
    $url = 'http://' . stream_socket_get_name($server, false);
    $answer = fn ($text) => $start(function () use ($server, $text) {
        for ($client = stream_socket_accept($server); trim(fgets($client)););
        fwrite($client, "HTTP/1.0 200 OK\r\n\r\n$text\n");
    });
    $answer('wrapper');
    echo file_get_contents($url);
    $answer('curl');
    curl_exec(curl_init($url));
}
