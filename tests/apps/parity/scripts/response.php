<?php

// Sends the headers that the query lists.

isset($_GET['code']) && http_response_code((int) $_GET['code']);
foreach ($_GET['header'] ?? [] as $line) {
    header($line, false);
}
echo 'body';
