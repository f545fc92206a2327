<?php

declare(strict_types=1);

namespace Troupe\Adapters;

/**
 * An object for each task on a thread. When a task ends, a later one may be given its object.
 *
 * @template T of object
 */
final class TaskLocal
{
    private const MOST_IDLE = 8;

    /** @var \WeakMap<object, object{value: T}> by the task's Fiber, which ends with it */
    private \WeakMap $lent;

    /** @var \SplStack<T> */
    private \SplStack $idle;

    /** @param \Closure(T): bool $isReusable */
    public function __construct(private readonly \Closure $isReusable)
    {
        $this->lent = new \WeakMap();
        $this->idle = new \SplStack();
    }

    /** @return ?T null if the running task has none, and none is idle */
    public function find(): ?object
    {
        $own = $this->lent[\Fiber::getCurrent() ?? $this] ?? null;
        return $own?->value ?? ($this->idle->isEmpty() ? null : $this->keep($this->idle->pop()));
    }

    /**
     * @param T $value becomes the running task's
     * @return T
     */
    public function keep(object $value): object
    {
        [$idle, $isReusable] = [$this->idle, $this->isReusable];
        $giveBack = static function (object $value) use ($idle, $isReusable): void {
            if (count($idle) < self::MOST_IDLE && $isReusable($value)) {
                $idle->push($value);
            }
        };
        $this->lent[\Fiber::getCurrent() ?? $this] = new class ($value, $giveBack) {
            public function __construct(public readonly object $value, private readonly \Closure $giveBack)
            {
            }

            public function __destruct()
            {
                ($this->giveBack)($this->value);
            }
        };
        return $value;
    }
}
