<?php

$files = $_FILES;
array_walk_recursive($files, function (&$value) {
    $value = is_string($value) && is_uploaded_file($value) ? md5_file($value) : $value;
});
// FPM lists the two empty variables that nginx gives for a request with no body.
$headers = array_diff_assoc(getallheaders(), ['Content-Type' => '', 'Content-Length' => '']);
ksort($headers);
$input = file_get_contents('php://input');

answer([
    'get' => $_GET,
    'post' => $_POST,
    'cookie' => $_COOKIE,
    'request' => $_REQUEST,
    'files' => $files,
    'input' => [strlen($input), md5($input), $input === file_get_contents('php://input')],
    'filtered' => [filter_input(INPUT_GET, 'a'), filter_input(INPUT_POST, 'a'), filter_input(INPUT_COOKIE, 'a')],
    'headers' => $headers,
]);
