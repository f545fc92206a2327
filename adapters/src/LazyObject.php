<?php

declare(strict_types=1);

namespace Troupe\Adapters;

/** One of PHP's lazy objects that has not been used yet. Once it has, it can be made lazy again. */
final class LazyObject
{
    private readonly \ReflectionObject $class;
    private readonly mixed $initializer;

    /** @var list<array{\ReflectionProperty, mixed}> those that were set beforehand */
    private array $eager = [];

    public function __construct(private readonly object $object)
    {
        $this->class = new \ReflectionObject($object);
        $this->initializer = $this->class->getLazyInitializer($object);
        for ($class = new \ReflectionClass($object); $class; $class = $class->getParentClass()) {
            foreach ($class->getProperties() as $each) {
                $isStored = $each->class === $class->name && !$each->isStatic() && !$each->isVirtual();
                if ($isStored && !$each->isLazy($object) && $each->isInitialized($object)) {
                    $this->eager[] = [$each, $each->getRawValue($object)];
                }
            }
        }
    }

    public function restore(): void
    {
        if ($this->class->isUninitializedLazyObject($this->object)) {
            return;
        }
        // For a proxy, this gives the object behind it.
        if ($this->class->initializeLazyObject($this->object) === $this->object) {
            $this->class->resetAsLazyGhost($this->object, $this->initializer);
        } else {
            $this->class->resetAsLazyProxy($this->object, $this->initializer);
        }
        foreach ($this->eager as [$property, $value]) {
            if ($property->isLazy($this->object)) {
                $property->setRawValueWithoutLazyInitialization($this->object, $value);
            }
        }
    }
}
