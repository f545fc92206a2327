"""The stubs, read as plain PHP, describe exactly what the engine offers."""

import json
import subprocess

from harness.program import PROJECT, TROUPE, environment, php_prefix

DESCRIBE = r"""<?php
function signature(ReflectionFunctionAbstract $f): array {
    return [(string) $f->getReturnType(), array_map(fn ($p) => [
        $p->name, str_replace('iterable', 'Traversable|array', (string) $p->getType()), $p->isOptional(), $p->isVariadic(), $p->isPassedByReference(),
    ], $f->getParameters()), $f instanceof ReflectionMethod ? $f->getModifiers() : 0];
}

if (extension_loaded('troupe')) {
    $troupe = new ReflectionExtension('troupe');
    [$functions, $classes] = [array_keys($troupe->getFunctions()), $troupe->getClassNames()];
} else {
    $all = fn () => [...get_declared_classes(), ...get_declared_interfaces()];
    [$known, $builtIn] = [get_defined_functions()['user'], $all()];
    // A stub's parent may be in another file.
    for ($files = array_slice($argv, 1); $file = array_shift($files);) {
        preg_match_all('/^ *(?:final )?class \w+ (?:extends|implements) ([\w\\\\]+)/m', $text = file_get_contents($file), $parents);
        $short = fn ($name) => substr(strrchr("\\$name", '\\'), 1);
        $waits = array_filter($parents[1], fn ($parent) => !in_array($short($parent), array_map($short, $all()))
            && !preg_match('/(class|interface) ' . $short($parent) . '\b/', $text));
        $waits && $files ? $files[] = $file : require $file;
    }
    [$functions, $classes] = [array_diff(get_defined_functions()['user'], $known), array_diff($all(), $builtIn)];
}

foreach ($functions as $name) {
    $api[strtolower($name)] = signature(new ReflectionFunction($name));
}
foreach ($classes as $name) {
    $class = new ReflectionClass($name);
    $interfaces = $class->getInterfaceNames();
    sort($interfaces);
    $api[$class->name] = [$class->isFinal() || $class->isEnum(), get_parent_class($name), $interfaces, array_keys($class->getConstants())];
    foreach ($class->getMethods() as $method) {
        if ($method->class === $class->name) {
            $api["$class->name::$method->name"] = signature($method);
        }
    }
}
echo json_encode($api);
"""


def test_the_stubs_and_the_engine_agree(tmp_path):
    script = tmp_path / "describe.php"
    script.write_text(DESCRIBE)
    stubs = sorted(PROJECT.glob("php_bridge/api/*/*.stub.php"))
    declared, offered = (
        json.loads(subprocess.check_output(command, env=environment({}), timeout=60))
        for command in ([php_prefix() / "bin/php", "-n", script, *stubs], [TROUPE, "run", script])
    )
    assert r"OxPHP\Shared\Channel::recvTimeout" in offered
    assert declared == offered
