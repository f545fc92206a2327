--TEST--
Only calls that are nested count towards the limit of 256
--FILE--
<?php
require __DIR__ . '/log.inc';

#[Quiet] function down(int $n): int { return $n > 1 ? down($n - 1) + 1 : 1; }
#[Quiet] function steps(): Generator { yield; }
#[Quiet] function waits(): void { Fiber::suspend(); }

attempt(fn (): int => down(257));
for ($n = 0; $n < 300; $n++) {
    ($open[] = steps())->current();
    ($open[] = new Fiber(waits(...)))->start();
}
echo down(256), "\n";
--EXPECT--
caught OxPHP\Decorator\StackOverflowException: More than 256 calls of decorated functions are nested
256
