<?php

declare(strict_types=1);

namespace Troupe\Adapters;

/**
 * The properties of some classes, and of every object that some roots lead to, to be put back in
 * place. Objects keep their identity, so whatever holds one goes on working.
 */
final class Snapshot
{
    /** Past this, an array is taken to contain itself. */
    private const DEEPEST_ARRAY = 32;

    /** @var array<int, array{object, array<string, mixed>, array<string, int>}> */
    private array $objects = [];

    /** @var list<array{\ReflectionProperty, mixed}> */
    private array $statics = [];

    /**
     * @param list<class-string> $classes whose static properties are recorded, if they exist
     * @param list<class-string> $spared whose instances are left as they are
     * @param array<class-string, list<string>> $partlySpared protected properties that are left as they are
     */
    public function __construct(
        ?object $root,
        array $classes,
        private readonly array $spared = [],
        private readonly array $partlySpared = [],
    ) {
        $this->record($root);
        foreach (array_filter($classes, class_exists(...)) as $class) {
            foreach ((new \ReflectionClass($class))->getProperties(\ReflectionProperty::IS_STATIC) as $property) {
                if ($property->isInitialized()) {
                    $this->statics[] = [$property, $property->getValue()];
                }
            }
        }
    }

    public function restore(): void
    {
        foreach ($this->objects as [$object, $then, $spared]) {
            $now = get_mangled_object_vars($object);
            if ($now !== $then) {
                self::putBack($object, $then, array_diff_key($now, $spared));
            }
        }
        foreach ($this->statics as [$property, $value]) {
            $property->setValue(null, $value);
        }
    }

    private function record(mixed $value, int $depth = 0): void
    {
        if (is_array($value) && $depth < self::DEEPEST_ARRAY) {
            foreach ($value as $item) {
                $this->record($item, $depth + 1);
            }
        } elseif ($value instanceof \Closure) {
            $this->record((new \ReflectionFunction($value))->getClosureThis());
        } elseif (is_object($value) && !isset($this->objects[spl_object_id($value)]) && $this->covers($value)) {
            $spared = $this->sparedKeysOf($value);
            $properties = array_diff_key(get_mangled_object_vars($value), $spared);
            $this->objects[spl_object_id($value)] = [$value, $properties, $spared];
            $this->record($properties);
        }
    }

    /** @return array<string, int> */
    private function sparedKeysOf(object $object): array
    {
        $names = array_find($this->partlySpared, static fn (array $_, string $type): bool => $object instanceof $type);
        return array_flip(array_map(static fn (string $name): string => "\0*\0$name", $names ?? []));
    }

    /** PHP's own classes keep their state out of reach. */
    private function covers(object $object): bool
    {
        $base = array_key_last(class_parents($object)) ?? $object::class;
        return ($base === \stdClass::class || (new \ReflectionClass($base))->isUserDefined())
            && !array_any($this->spared, static fn (string $class): bool => $object instanceof $class);
    }

    /**
     * @param array<string, mixed> $then
     * @param array<string, mixed> $now
     */
    private static function putBack(object $object, array $then, array $now): void
    {
        foreach ($now + $then as $key => $value) {
            $existed = array_key_exists($key, $then);
            if ($existed && array_key_exists($key, $now) && $value === $then[$key]) {
                continue;
            }
            // The key is "name", "\0*\0name" if protected, or "\0Class\0name" if private.
            $cut = strrpos((string) $key, "\0");
            $name = $cut === false ? (string) $key : substr($key, $cut + 1);
            $scope = $cut && $key[1] !== '*' ? substr($key, 1, $cut - 1) : $object::class;
            if (property_exists($scope, $name) && (new \ReflectionProperty($scope, $name))->isReadOnly()) {
                continue;
            }
            \Closure::bind(static function () use ($object, $name, $existed, $then, $key): void {
                if ($existed) {
                    $object->$name = $then[$key];
                } else {
                    unset($object->$name);
                }
            }, null, $scope === \stdClass::class ? null : $scope)();
        }
    }
}
