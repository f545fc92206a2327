<?php
// Does what hardening is most likely to break, and reports on it.

oxphp_worker(function () {
    if ($_SERVER['REQUEST_URI'] === '/session') {
        session_start();
        echo 'visit ', $_SESSION['visits'] = ($_SESSION['visits'] ?? 0) + 1;
        return;
    }
    $kept = getenv('STATE_DIRECTORY') . '/upload';
    move_uploaded_file($_FILES['file']['tmp_name'], $kept);
    $task = oxphp_async(function () {
        for ($sum = 0, $n = 1; $n <= 100; $n++) {
            $sum += $n;
        }
        return $sum;
    });
    echo json_encode([
        'task' => oxphp_async_await($task),
        'jit' => opcache_get_status(false)['jit']['on'],
        'upload' => file_get_contents($kept),
        'child' => exec('echo ran'),
        'localhost' => gethostbyname('localhost'),
        'extension' => extension_loaded('example'),
        'site_writable' => is_writable(__DIR__),
    ]);
});
