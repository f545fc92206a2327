--TEST--
Code from eval() crosses too
--FILE--
<?php
require __DIR__ . '/code.inc';
foreach (['one', 'two'] as $word) {
    eval("function $word() { return '$word'; } class $word { const N = '$word'; }");
    $tasks[] = eval("return fn () => [$word(), $word::N];");
}
array_map('show', $tasks);
show(fn () => run(eval('return fn () => one();')));
--EXPECT--
["one","one"]
["two","two"]
"one"
