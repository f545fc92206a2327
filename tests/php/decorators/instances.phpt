--TEST--
Each function has an instance of its own, with its own arguments
--FILE--
<?php
require __DIR__ . '/log.inc';

trait Tagged { #[Log(self::TAG)] public static function run(): void {} }
final class A { use Tagged; const string TAG = 'a'; }
final class B { use Tagged; const string TAG = 'b'; }

A::run();
B::run();
foreach (['x', 'y', 'z'] as $tag) {
    (eval("return #[Log('$tag')] function (): void {};"))();
}
--EXPECT--
a> A::run []
a< null
b> B::run []
b< null
x> {closure} []
x< null
y> {closure} []
y< null
z> {closure} []
z< null
