<?php

[$jobs, $count, $result] = Swoole\Thread::getArguments();

for ($right = $n = 0; $n < $count; $n++) {
    // A wait can end with no item.
    do {
        $job = $jobs->pop(-1);
    } while ($job === null);
    $right += (int) ($job['id'] === $n);
}
$result->push($right);
