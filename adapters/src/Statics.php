<?php

declare(strict_types=1);

namespace Troupe\Adapters;

/** The static properties of a library, to be put back. A class that loads later goes back to its defaults. */
final class Statics
{
    private readonly string $pattern;

    /** @var list<class-string> */
    private array $seen = [];

    /** @var list<array{\ReflectionProperty, mixed}> */
    private array $properties = [];

    public function __construct(string ...$namespaces)
    {
        $this->pattern = '/^(' . implode('|', array_map(preg_quote(...), $namespaces)) . ')\\\\/';
        foreach ($this->newProperties() as $property) {
            if ($property->isInitialized()) {
                $this->properties[] = [$property, $property->getValue()];
            }
        }
    }

    /** @return list<mixed> */
    public function values(): array
    {
        return array_column($this->properties, 1);
    }

    public function restore(): void
    {
        foreach ($this->newProperties() as $property) {
            if ($property->hasDefaultValue()) {
                $this->properties[] = [$property, $property->getDefaultValue()];
            }
        }
        $displaced = [];
        foreach ($this->properties as [$property, $then]) {
            $now = $property->getValue();
            if ($now !== $then) {
                $displaced[] = $now;
                $property->setValue(null, $then);
            }
        }
        Garbage::add($displaced);
    }

    /** @return \Generator<\ReflectionProperty> those of the classes that have loaded since the last call */
    private function newProperties(): \Generator
    {
        $declared = get_declared_classes();
        if (count($declared) === count($this->seen)) {
            return;
        }
        $new = array_diff($declared, $this->seen);
        $this->seen = $declared;
        foreach (preg_grep($this->pattern, $new) as $class) {
            foreach ((new \ReflectionClass($class))->getProperties(\ReflectionProperty::IS_STATIC) as $property) {
                // An inherited one is its parent's, and an alias is listed beside its class.
                if ($property->class === $class) {
                    yield $property;
                }
            }
        }
    }
}
