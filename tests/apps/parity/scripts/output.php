<?php

// flush() is left out: FPM sends the headers then in PHP 8.4, as Troupe does, but not in 8.2.

switch ($_GET['case']) {
    case 'nothing':
        break;
    case 'header_after_echo':
        echo 'early';
        header('X-Late: 1', true, 201);
        break;
    case 'header_after_a_full_buffer':
        echo str_repeat('x', 5000);
        header('X-Late: 1');
        answer(headers_sent());
        break;
    case 'buffer_discarded':
        echo 'dropped';
        ob_end_clean();
        echo 'kept';
        break;
    case 'buffers_left_open':
        ob_start(fn ($text) => strtoupper($text));
        echo 'one';
        ob_start();
        echo 'two';
        break;
    case 'large':
        echo str_repeat('0123456789', 300_000);
        break;
    case 'cookies':
        setcookie('plain', 'a b+c;');
        setrawcookie('raw', 'a+b');
        setcookie('full', '1', ['path' => '/a', 'domain' => 'example.com', 'secure' => true, 'httponly' => true, 'samesite' => 'Lax']);
        setcookie('gone', '');
        break;
    case 'headers_removed':
        header('X-One: 1');
        header('X-Two: 1');
        header('X-Two: 2');
        header_remove('X-One');
        header_remove('Content-Type');
        break;
    case 'header_with_a_line_break':
        header("X-One: 1\r\nX-Two: 2");
        break;
    case 'no_default_type':
        ini_set('default_mimetype', '');
        echo 'body';
        break;
    case 'finished_early':
        echo 'sent';
        fastcgi_finish_request();
        echo 'dropped';
        break;
    case 'shutdown_order':
        register_shutdown_function(function () {
            header('X-Late: 1');
            register_shutdown_function(fn () => print 'third');
            echo 'first';
        });
        register_shutdown_function(fn () => print 'second');
        exit('exit');
    case 'exit_with_a_status':
        exit(3);
    case 'output_streams':
        file_put_contents('php://output', 'output');
        file_put_contents('php://stdout', 'stdout');
        break;
    case 'warning':
        echo $undefined, 'went on';
        break;
}
