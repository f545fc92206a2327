<?php

// For each kind of state: how to change it, and how to see it.

$printed = static function (callable $print): string {
    ob_start();
    $print();
    return ob_get_clean();
};
$newFileMode = static function (): string {
    touch($file = sys_get_temp_dir() . '/' . bin2hex(random_bytes(8)));
    return decoct(fileperms($file));
};
$drawsAsSeeded = static fn (): bool => [mt_rand(), mt_rand()] === [895547922, 2141438069];
$wrapper = new class () {
    public $context;
};

[$change, $see] = match ($_GET['case']) {
    'putenv' => [fn () => putenv('ADDED=1'), fn () => [getenv('ADDED'), getenv('ADDED', true), getenv()['ADDED'] ?? null]],
    'putenv_replaces' => [fn () => putenv('GIVEN=changed'), fn () => getenv('GIVEN', true)],
    'putenv_removes' => [fn () => putenv('GIVEN'), fn () => [getenv('GIVEN', true), shell_exec('echo "[$GIVEN]"')]],
    'putenv_tmpdir' => [fn () => putenv('TMPDIR=/nowhere'), fn () => getenv('TMPDIR', true) === '/nowhere'],
    'putenv_children' => [fn () => putenv('ADDED=1'), fn () => [
        shell_exec('echo "[$ADDED]"'),
        exec('echo "[$ADDED]"'),
        $printed(fn () => system('echo "[$ADDED]"')),
        $printed(fn () => passthru('echo "[$ADDED]"')),
        stream_get_contents(popen('echo "[$ADDED]"', 'r')),
        ($child = proc_open(['/bin/sh', '-c', 'echo "[$ADDED]"'], [1 => ['pipe', 'w']], $pipes)) ? fgets($pipes[1]) : null,
    ]],
    'locale' => [fn () => setlocale(LC_ALL, 'de_DE'), fn () => [
        setlocale(LC_NUMERIC, 0), sprintf('%.1f', 1.5), localeconv()['decimal_point'], nl_langinfo(DAY_1),
        ctype_alpha("\xE4"), preg_match('/\w/', "\xE4"), strcoll('a', 'B') < 0,
    ]],
    'locale_of_characters' => [fn () => setlocale(LC_CTYPE, 'C'), fn () => [setlocale(LC_ALL, 0), escapeshellarg('ä')]],
    'umask' => [fn () => umask(0077), fn () => [umask(), $newFileMode(), shell_exec('umask')]],
    'directory' => [fn () => chdir('/usr'), fn () => [getcwd(), shell_exec('pwd'), file_exists('bin')]],
    'mt_srand' => [fn () => mt_srand(1), $drawsAsSeeded],
    'mb_internal_encoding' => [fn () => mb_internal_encoding('ISO-8859-1'), fn () => [mb_internal_encoding(), mb_strlen('ä')]],
    'mb_settings' => [
        fn () => [mb_substitute_character(0x2A), mb_detect_order('UTF-8'), mb_language('ja'), mb_http_output('SJIS')],
        fn () => [mb_substitute_character(), mb_detect_order(), mb_language(), mb_http_output()],
    ],
    'mb_regex_encoding' => [fn () => mb_regex_encoding('EUC-JP'), mb_regex_encoding(...)],
    'wrapper_removed' => [fn () => stream_wrapper_unregister('data'), fn () => @file_get_contents('data:,text')],
    'wrapper_added' => [fn () => stream_wrapper_register('own', $wrapper::class), fn () => in_array('own', stream_get_wrappers())],
    'filter_added' => [fn () => stream_filter_register('own', 'php_user_filter'), fn () => in_array('own', stream_get_filters())],
    'stream_context' => [
        fn () => stream_context_set_default(['http' => ['method' => 'PUT']]),
        fn () => stream_context_get_options(stream_context_get_default()),
    ],
    'env_array' => [fn () => $_ENV['ADDED'] = 1, fn () => $_ENV['ADDED'] ?? null],
    'server_array' => [fn () => $_SERVER['ADDED'] = $_REQUEST['added'] = 1, fn () => [$_SERVER['ADDED'] ?? null, $_REQUEST['added'] ?? null]],
    'ticks' => [fn () => register_tick_function(fn () => print 'tick'), fn () => $printed(fn () => eval('declare(ticks=1) { $a = 1; }'))],
    'rewrite_variables' => [fn () => output_add_rewrite_var('token', 'secret'), function () {
        output_add_rewrite_var('own', '1');
        echo '<form action="/"></form>';
    }],
    'ini' => [fn () => ini_set('precision', '3'), fn () => [ini_get('precision'), (string) M_PI]],
    'memory_limit' => [fn () => ini_set('memory_limit', '512M'), fn () => ini_get('memory_limit')],
    'time_limit' => [fn () => set_time_limit(100), fn () => ini_get('max_execution_time')],
    'include_path' => [fn () => set_include_path('/nowhere'), fn () => get_include_path() === '/nowhere'],
    'error_reporting' => [fn () => error_reporting(E_ERROR), fn () => error_reporting() === E_ERROR],
    'error_handler' => [fn () => set_error_handler(fn () => print 'handled'), fn () => $printed(fn () => trigger_error('a notice'))],
    'last_error' => [fn () => @trigger_error('a notice'), fn () => error_get_last()['message'] ?? null],
    'time_zone' => [fn () => date_default_timezone_set('Asia/Tokyo'), fn () => date('H', 0)],
    'date_errors' => [fn () => date_create('no date'), fn () => date_get_last_errors() !== false],
    'session_settings' => [
        fn () => [session_name('OWN'), session_id('own'), session_set_cookie_params(60), session_cache_limiter('public')],
        fn () => [session_name(), session_id(), session_get_cookie_params()['lifetime'], session_cache_limiter()],
    ],
    'user_abort' => [fn () => ignore_user_abort(true), ignore_user_abort(...)],
    'garbage_collector' => [gc_disable(...), gc_enabled(...)],
    'libxml_errors' => [
        fn () => [libxml_use_internal_errors(true), simplexml_load_string('<')],
        fn () => [libxml_use_internal_errors(), count(libxml_get_errors())],
    ],
    'libxml_loader' => [fn () => libxml_set_external_entity_loader(fn () => null), fn () => libxml_get_external_entity_loader() !== null],
    'json_error' => [fn () => json_decode('{'), json_last_error(...)],
    'strtok' => [fn () => strtok('a b c', ' '), fn () => strtok(' ')],
    'mysqli_report' => [fn () => mysqli_report(MYSQLI_REPORT_OFF), fn () => (new mysqli_driver())->report_mode],
    'header_callback' => [fn () => header_register_callback(fn () => header('X-Late: 1')), fn () => null],
};

if (isset($_GET['change'])) {
    $change();
    pause();
    answer($see());
} else {
    answer($see());
    pause();
}
