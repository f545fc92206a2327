<?php

// Each script takes the name of a workload, a count and a size: how many tasks, keys or fibers
// there are at once. A workload does `$count` operations, and returns how many gave the right result.

function measure(array $workloads): void
{
    $name = $_SERVER['argv'][1];
    [$count, $size] = array_map(intval(...), array_slice($_SERVER['argv'], 2));
    $workloads[$name](max(100, $size), $size);

    $cpu = cpu_microseconds();
    $start = hrtime(true);
    $right = $workloads[$name]($count, $size);
    $elapsed = (hrtime(true) - $start) / 1000;
    $cpu = cpu_microseconds() - $cpu;

    if ($right !== $count) {
        throw new RuntimeException("$right of $count results were right");
    }
    echo json_encode(['µs' => $elapsed / $count, 'CPU µs' => $cpu / $count]), "\n";
}

function cpu_microseconds(): int
{
    $used = getrusage();
    return ($used['ru_utime.tv_sec'] + $used['ru_stime.tv_sec']) * 1_000_000
        + $used['ru_utime.tv_usec'] + $used['ru_stime.tv_usec'];
}

/** Starts `$width` tasks, collects them, and so on. `$start($n)` must come to twice `$n`. */
function in_waves(int $count, int $width, Closure $start, Closure $collect): int
{
    $right = 0;
    for ($done = 0; $done < $count; $done += $width) {
        $wave = [];
        for ($n = $done; $n < $done + $width; $n++) {
            $wave[$n] = $start($n);
        }
        foreach ($wave as $n => $task) {
            $right += (int) ($collect($task) === 2 * $n);
        }
    }
    return $right;
}
