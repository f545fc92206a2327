<?php

// Each script takes the name of a workload and a count. A workload does that many operations,
// and returns how many of them gave the right result.

function measure(array $workloads): void
{
    [, $name, $count] = $_SERVER['argv'];
    $count = (int) $count;
    $workloads[$name](100);

    $cpu = cpu_microseconds();
    $start = hrtime(true);
    $right = $workloads[$name]($count);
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
