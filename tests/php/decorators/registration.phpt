--TEST--
Only a decorator can be registered, and other attributes change nothing
--FILE--
<?php
require __DIR__ . '/log.inc';

#[Attribute] final class Route {}
abstract class Bare implements OxPHP\Decorator\AttributeInterface {}

set_error_handler(function (int $level, string $message): void { echo $message, "\n"; });
var_dump(array_map(oxphp_register_decorator(...), ['Missing', 'Route', 'Bare', '\log']) === [false, false, false, true]);

#[Route, Unknown] function routed(int $a = 1): array {
    static $calls = 0;
    return [get_defined_vars(), array_column(debug_backtrace(), 'function'), (new Exception())->getLine()];
}
echo json_encode([routed(), (new ReflectionFunction('routed'))->getStaticVariables()]), "\n";
try {
    (#[Route] fn (mixed $a): int =>
        $a)('x');
} catch (TypeError $error) {
    echo $error->getLine(), "\n";
}
--EXPECT--
oxphp_register_decorator(): Class "Missing" was not found
oxphp_register_decorator(): Class "Route" does not implement OxPHP\Decorator\AttributeInterface
oxphp_register_decorator(): Class "Bare" has no #[Attribute]
bool(true)
[[{"a":1,"calls":0},["routed"],12],{"calls":0}]
17
