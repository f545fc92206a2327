<?php

oxphp_worker(static function (): void {
    if (isset($_GET['ms'])) {
        usleep(1000 * (int) $_GET['ms']);
    }
    echo 'hello';
});
