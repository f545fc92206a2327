--TEST--
Autoloaders cross, and an autoloaded file's top level runs with its class
--FILE--
<?php
require __DIR__ . '/code.inc';
foreach (['A1', 'A2', 'B1', 'C1', 'D1'] as $class) {
    write("$class.php", "class $class { static \$ready = false; } $class::\$ready = true;");
}
function load(string $class, string $initial) { if ($class[0] === $initial) require __DIR__ . "/$class.php"; }
function loadB($class) { load($class, 'B'); }
class Loader {
    static function register() { spl_autoload_register([self::class, 'loadC']); }
    private static function loadC($class) { load($class, 'C'); }
    function loadD($class) { load($class, 'D'); }
}
$initial = 'A';
spl_autoload_register(fn ($class) => load($class, $initial));
new A1();
show(fn () => [A1::$ready, A2::$ready]);

spl_autoload_register('loadB');
Loader::register();
spl_autoload_register([new Loader(), 'loadD']);
show(fn () => [B1::$ready, C1::$ready, class_exists('D1')]);
new D1();
show(fn () => D1::$ready);
show(fn () => run(fn () => count(spl_autoload_functions())));
--EXPECT--
[true,true]
[true,true,false]
true
3
