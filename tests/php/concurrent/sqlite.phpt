--TEST--
Tasks take turns on an SQLite connection, and wait for each other's locks on two
--FILE--
<?php
use Troupe\Concurrent\Executors;

$file = tempnam(sys_get_temp_dir(), 'troupe');
[$db, $other] = [new PDO("sqlite:$file"), new PDO("sqlite:$file")];
$db->exec('CREATE TABLE t (n)');
$tasks = Executors::common();
$undone = function (string $begin) use ($db) {
    $begin ? $db->exec($begin) : $db->beginTransaction();
    $db->exec('INSERT INTO t VALUES (0)');
    usleep(5000);
    $db->rollBack();
};
$all = fn (...$calls) => array_map(fn ($each) => $each->get(), $tasks->invokeAll($calls));

$all(fn () => $undone(''), fn () => $db->exec('INSERT INTO t VALUES (1)'));
$all(fn () => $undone('BEGIN IMMEDIATE'), fn () => $db->exec('INSERT INTO t VALUES (2)'));
$all(fn () => $undone(''), fn () => $other->exec('INSERT INTO t VALUES (3)'));

// The rows that are still to be fetched do not include another's uncommitted ones.
$all(function () use ($db) {
    foreach ($db->query('SELECT n FROM t') as [$n]) {
        echo $n;
        usleep(1);
    }
}, fn () => $undone(''));

$db->exec('BEGIN IMMEDIATE');
$waiting = $tasks->submit(function () use ($other) {
    try {
        $other->exec('INSERT INTO t VALUES (4)');
    } finally {
        echo "\ncancelled";
    }
});
oxphp_usleep(1);
$waiting->cancel(true);
$tasks->awaitTermination();
unlink($file);
?>
--EXPECT--
123
cancelled
