<?php

use Troupe\Topic;
use Troupe\WebSocket\Socket;

oxphp_worker(static function (): void {
    $socket = Socket::accept();
    $isBroadcast = $_SERVER['REQUEST_URI'] === '/broadcast';
    if ($isBroadcast) {
        $socket->subscribe('all');
    }
    $socket->send('ready');
    while (($message = $socket->receive()) !== null) {
        if ($isBroadcast) {
            Topic::publish('all', $message);
        } else {
            $socket->send($message);
        }
    }
});
