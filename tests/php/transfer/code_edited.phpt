--TEST--
A task runs the code that its dispatcher has, though the file has changed or gone
--FILE--
<?php
require __DIR__ . '/code.inc';
$code = 'function f() { return "%1$s"; } class C { const V = "%1$s"; } return fn () => [f(), C::V];';
$task = require write('edited.php', sprintf($code, 'old'));
write('edited.php', sprintf($code, 'new'));
show($task);

$gone = require write('gone.php', 'return fn () => basename(__FILE__);');
unlink(__DIR__ . '/gone.php');
show($gone);
--EXPECT--
["old","old"]
"gone.php"
