<?php

declare(strict_types=1);

namespace Troupe\Adapters\Psr15;

/**
 * Finds the objects that a handler leads to. Properties alone would miss many: Slim's routes capture
 * their services in closures, and Mezzio keeps its middleware in an `SplQueue`.
 */
final class Reachable
{
    /** Past this, an array is taken to contain itself. */
    private const DEEPEST_ARRAY = 32;

    /** @var array<int, object> */
    private array $found = [];

    /** @param list<class-string> $except */
    private function __construct(private readonly array $except)
    {
    }

    /**
     * @param list<class-string> $except whose instances are neither given nor looked into
     * @return list<object>
     */
    public static function from(object $root, array $except): array
    {
        $search = new self($except);
        $search->visit($root);
        return array_values($search->found);
    }

    private function visit(mixed $value, int $depth = 0): void
    {
        if (is_array($value) && $depth < self::DEEPEST_ARRAY) {
            foreach ($value as $item) {
                $this->visit($item, $depth + 1);
            }
        } elseif (is_object($value) && !isset($this->found[spl_object_id($value)]) && !$this->isExcepted($value)) {
            $this->found[spl_object_id($value)] = $value;
            $this->visit(self::contentsOf($value));
        }
    }

    private function isExcepted(object $object): bool
    {
        return array_any($this->except, static fn (string $type): bool => $object instanceof $type);
    }

    /** @return array<mixed> */
    private static function contentsOf(object $object): array
    {
        if ($object instanceof \Closure) {
            $function = new \ReflectionFunction($object);
            return [$function->getClosureThis(), $function->getClosureUsedVariables()];
        }
        return match (true) {
            $object instanceof \SplDoublyLinkedList,
            $object instanceof \SplObjectStorage,
            $object instanceof \ArrayObject => $object->__serialize(),
            default => get_mangled_object_vars($object),
        };
    }
}
