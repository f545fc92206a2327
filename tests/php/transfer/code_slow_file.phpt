--TEST--
Tasks that need two classes of one autoloaded file both get them, though its top level waits
--ENV--
ASYNC_WORKERS=1
--FILE--
<?php
require __DIR__ . '/code.inc';
$file = write('pair.php', <<<'PHP'
    oxphp_usleep(20000);
    class First implements Countable { function count(): int { return 1; } }
    class Second implements Countable { function count(): int { return 2; } }
    PHP);
spl_autoload_register(fn () => require $file);
new First();
$tasks = [oxphp_async(fn () => count(new First())), oxphp_async(fn () => count(new Second()))];
echo implode(' ', array_map('oxphp_async_await', $tasks));
--EXPECT--
1 2
