<?php

session_start();
$_SESSION['visits'] = ($_SESSION['visits'] ?? 0) + 1;
pause();
match ($_GET['then'] ?? null) {
    null => null,
    'regenerate' => session_regenerate_id(true),
    'destroy' => session_destroy(),
    'abort' => session_abort(),
    'exit' => exit(),
    'throw' => throw new RuntimeException('on purpose'),
};
answer([$_SESSION, session_status()]);
