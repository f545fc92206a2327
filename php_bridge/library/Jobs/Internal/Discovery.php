<?php

declare(strict_types=1);

namespace Troupe\Jobs\Internal;

use Troupe\Jobs\ScheduleConfigException;
use Troupe\Jobs\Scheduled;

/** Finds the `#[Scheduled]` methods under one `scan` of the settings, and hands them to the daemon. */
final class Discovery
{
    private const ATTRIBUTES = ['troupe\jobs\scheduled', 'flytachi\winter\kernel\schedule\scheduled'];

    public static function scan(string $path, int $entry): void
    {
        foreach (self::filesIn($path) as $file) {
            $source = (string) file_get_contents($file);
            if (stripos($source, 'Scheduled') === false) {
                continue;
            }
            foreach (self::classesIn($source) as $class) {
                if (!class_exists($class)) {
                    require_once $file;
                }
                foreach ((new \ReflectionClass($class))->getMethods() as $method) {
                    self::add($entry, new \ReflectionClass($class), $method);
                }
            }
        }
    }

    /** @return list<string> */
    private static function filesIn(string $path): array
    {
        if (!is_dir($path)) {
            return [$path];
        }
        $all = new \RecursiveIteratorIterator(new \RecursiveDirectoryIterator($path, \FilesystemIterator::SKIP_DOTS));
        $files = preg_grep('/\.php$/i', array_keys(iterator_to_array($all)));
        sort($files);
        return $files;
    }

    /** @return list<string> None, unless the file has an attribute. */
    private static function classesIn(string $source): array
    {
        $tokens = array_values(
            array_filter(\PhpToken::tokenize($source), static fn (\PhpToken $each): bool => !$each->isIgnorable())
        );
        [$namespace, $classes, $hasAttribute] = ['', [], false];
        foreach ($tokens as $index => $token) {
            $next = $tokens[$index + 1] ?? $token;
            $hasAttribute = $hasAttribute || $token->is(T_ATTRIBUTE);
            if ($token->is(T_NAMESPACE) && $next->is([T_STRING, T_NAME_QUALIFIED, '{'])) {
                $namespace = $next->is('{') ? '' : $next->text . '\\';
            } elseif ($token->is(T_CLASS) && $next->is(T_STRING)) {
                $classes[] = $namespace . $next->text;
            }
        }
        return $hasAttribute ? $classes : [];
    }

    private static function add(int $entry, \ReflectionClass $class, \ReflectionMethod $method): void
    {
        $call = "{$class->name}::{$method->name}";
        $count = 0;
        foreach ($method->getAttributes() as $attribute) {
            if (!in_array(strtolower($attribute->getName()), self::ATTRIBUTES, true)) {
                continue;
            }
            try {
                $given = new Scheduled(...$attribute->getArguments());
                self::check($class, $method, $given);
                $name = ++$count === 1 ? $call : "$call#$count";
                $times = [$given->fixedRate ?? 0.0, $given->fixedDelay ?? 0.0, $given->initialDelay];
                add_schedule($entry, $name, $call, $given->cron, $given->zone, ...$times);
            } catch (\Error $fault) {
                $problem = str_replace("$call: ", '', $fault->getMessage());
                throw new ScheduleConfigException("#[Scheduled] on $call(): $problem");
            }
        }
    }

    private static function check(\ReflectionClass $class, \ReflectionMethod $method, Scheduled $given): void
    {
        $triggers = array_filter([$given->fixedDelay, $given->fixedRate, $given->cron], is_scalar(...));
        $problem = match (true) {
            count($triggers) !== 1 => 'give one of fixedDelay, fixedRate and cron',
            ($given->fixedDelay ?? $given->fixedRate ?? 1) <= 0 => 'the period must be above 0',
            $given->initialDelay < 0 => 'initialDelay must not be below 0',
            $given->cron !== null && $given->initialDelay > 0 => 'initialDelay does not go with cron',
            $method->isStatic() || !$method->isPublic() => 'the method must be public, and not static',
            $method->getNumberOfRequiredParameters() > 0 => 'the method must need no arguments',
            !$class->isInstantiable() => 'the class cannot be instantiated',
            default => null,
        };
        if ($problem !== null) {
            throw new \ValueError($problem);
        }
    }
}
