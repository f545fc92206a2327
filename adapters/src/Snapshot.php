<?php

declare(strict_types=1);

namespace Troupe\Adapters;

/**
 * The properties of every object that some roots lead to, to be put back in place. Objects keep
 * their identity, so whatever holds one goes on working.
 */
final class Snapshot
{
    /** Past this, an array is taken to contain itself. */
    private const DEEPEST_ARRAY = 32;

    /** @var array<int, array{object, array<string, mixed>, array<string, int>}> */
    private array $objects = [];

    /** @var array<int, LazyObject> */
    private array $lazy = [];

    /**
     * @param list<mixed> $roots
     * @param list<class-string> $spared whose instances are left as they are
     * @param array<class-string, list<string>> $partlySpared protected properties that are left as they are
     */
    public function __construct(array $roots, private readonly array $spared, private readonly array $partlySpared)
    {
        $this->record($roots);
    }

    public function restore(): void
    {
        // These come first, since PHP calls their destructors at once.
        foreach ($this->lazy as $object) {
            $object->restore();
        }
        $displaced = [];
        foreach ($this->objects as [$object, $then, $spared]) {
            $now = get_mangled_object_vars($object);
            if ($now !== $then) {
                $displaced[] = $now;
                self::putBack($object, $then, array_diff_key($now, $spared));
            }
        }
        Garbage::add($displaced);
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
            $this->recordObject($value);
        }
    }

    private function recordObject(object $object): void
    {
        $id = spl_object_id($object);
        $class = new \ReflectionClass($object);
        if (isset($this->lazy[$id])) {
            return;
        }
        if ($class->isUninitializedLazyObject($object)) {
            $this->lazy[$id] = new LazyObject($object);
            $this->record(get_mangled_object_vars($object));
        } elseif (($behindProxy = $class->initializeLazyObject($object)) !== $object) {
            $this->record($behindProxy);
        } else {
            $spared = $this->sparedKeysOf($object);
            $properties = array_diff_key(get_mangled_object_vars($object), $spared);
            $this->objects[$id] = [$object, $properties, $spared];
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
            $declared = property_exists($scope, $name) ? new \ReflectionProperty($scope, $name) : null;
            if ($declared?->isReadOnly()) {
                continue;
            }
            if (!$existed) {
                \Closure::bind(static function () use ($object, $name): void {
                    unset($object->$name);
                }, null, $declared?->class)();
            } elseif ($declared) {
                // This passes by its hooks. Only the class that declares it may write a `private(set)` one.
                (new \ReflectionProperty($declared->class, $name))->setRawValue($object, $then[$key]);
            } else {
                $object->$name = $then[$key];
            }
        }
    }
}
