<?php

isset($_GET['limit']) && ini_set('memory_limit', $_GET['limit']);
$held = [];
while (count($held) < $_GET['megabytes']) {
    $held[] = str_repeat('x', 1_000_000);
}
pause();
echo count($held);
