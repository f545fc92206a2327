<?php

for ($file = 0; $file < 100; $file++) {
    require __DIR__ . "/symbols_$file.php";
}
$start = hrtime(true);
if (oxphp_async_await(oxphp_async(static fn (): int => function_1999())) === 1999) {
    echo json_encode(['microseconds' => (hrtime(true) - $start) / 1000]);
}
