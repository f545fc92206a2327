<?php
// The application of test_soak.py. The path names what a request does, and `$_GET['t']` is its own token.

use OxPHP\Shared\{Channel, Counter, Map, Mutex, Registry};
use Troupe\Concurrent\Executors;

function channel(string $name) { return Registry::channel($name, fn () => new Channel(100_000)); }
function die_fatally() { eval('class Twice {} class Twice {}'); }
function recurse() { return recurse() + 1; }
function recurse_in_c() { return array_map('recurse_in_c', [1]); }
function hoard() { for ($all = [];;) { $all[] = str_repeat('x', 100_000); } }
function failure_of(Closure $task, float $seconds = 0.0) {
    try {
        return oxphp_async_await(oxphp_async($task), $seconds);
    } catch (OxPHP\Async\AsyncException) {
        return 'failed';
    }
}

function act(string $action, string $token): mixed
{
    switch ($action) {
        case 'state':
            session_id($token);
            session_start(['use_strict_mode' => 0]);
            $_SESSION['t'] = $token;
            ini_set('user_agent', $token);
            header("X-Token: $token");
            ob_start();
            echo $token;
            usleep(random_int(1, 5000));
            $seen = [$_GET['t'], $_POST['t'], $_COOKIE['t'], $_SESSION['t'], ini_get('user_agent'), ob_get_clean()];
            session_destroy();
            return $seen === array_fill(0, 6, $token) && in_array("X-Token: $token", headers_list()) ? $token : $seen;
        case 'task':
            return oxphp_async_await(oxphp_async(fn () => oxphp_async_await(oxphp_async(fn () => $token))));
        case 'executor':
            return Executors::common()->submit(fn () => usleep(1000) ?? $token)->get();
        case 'map':
            $map = Registry::map('map', fn () => new Map());
            $map->set($token, [$token], ttlMs: 60_000);
            return Registry::mutex('lock', fn () => new Mutex())->withLock(fn () => $map->pop($token)[0]);
        case 'send':
            return channel('items')->send($token)->isOk() ? $token : 'refused';
        case 'take':
            return channel(oxphp_is_worker() ? 'relayed' : 'items')->recvMany(100, 2);
        case 'cancel':
            return failure_of(fn () => channel('empty')->recv(), 0.002);
        case 'cancel-spin':
            return failure_of(function () { while (true); }, 0.002);
        case 'task-fatal':
            return failure_of(fn () => die_fatally());
        case 'task-memory':
            return failure_of(fn () => hoard());
        case 'stream':
            for (header('Content-Type: text/event-stream');; usleep(1000)) {
                echo "data: $token\n\n";
                oxphp_stream_flush();
            }
        case 'fatal':
            return Registry::mutex('lock', fn () => new Mutex())->withLock(die_fatally(...));
        case 'memory':
            return hoard();
        case 'recursion':
            return recurse();
        case 'recursion-in-c':
            return recurse_in_c();
        case 'timeout':
            set_time_limit(1);
            return oxphp_sleep(60);
        case 'reset':
            opcache_reset();
            return $token;
    }
}

$handle = fn () => print json_encode(act(substr(strtok($_SERVER['REQUEST_URI'], '?'), 1), $_GET['t']));
if (!oxphp_is_worker()) {
    return $handle();
}
[$items, $relayed] = [channel('items'), channel('relayed')];
oxphp_async(function () use ($items, $relayed) {
    while (($item = $items->recv())->isOk()) {
        $relayed->trySend($item->value());
    }
});
oxphp_worker($handle);
