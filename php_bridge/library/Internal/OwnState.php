<?php

declare(strict_types=1);

namespace Troupe\Internal;

/**
 * What a library would share among the requests and tasks on a thread, and each must have to
 * itself. hooks/library_patches.cpp sends the libraries here.
 */
final class OwnState
{
    /** In place of Revolt's `EventLoop::$driver`. */
    public ?object $driver = null;

    /** In place of Guzzle's queue of promise callbacks. */
    public ?object $queue = null;

    public ?OwnClients $clients = null;

    private static ?self $ofThread = null;

    /** @var ?\WeakMap<\Fiber, self> */
    private static ?\WeakMap $ofFibers = null;

    public static function current(): self
    {
        $fiber = own_fiber();
        if ($fiber === null) {
            return self::ofThread();
        }
        self::$ofFibers ??= new \WeakMap();
        return self::$ofFibers[$fiber] ??= new self();
    }

    /** That of the classic request, the script or the worker's boot. */
    public static function ofThread(): self
    {
        return self::$ofThread ??= new self();
    }

    /** For an object whose destructor must not run in another request or task. */
    public static function claim(object $object): void
    {
        // Only one that has a state is ended.
        self::current();
        claim($object);
    }

    /** Destroys what the running request or task leaves behind, so that none of it runs in another. */
    public static function end(): void
    {
        $state = self::$ofFibers[own_fiber()] ?? null;
        if ($state === null) {
            return;
        }
        try {
            if ($state->driver !== null) {
                OwnEventLoop::unwind();
            }
        } finally {
            // The destructors may well start another loop, to cancel their callbacks in it.
            do {
                $state->release();
            } while ($state->driver !== null);
            unset(self::$ofFibers[own_fiber()]);
        }
    }

    private function release(): void
    {
        [$clients, $this->clients] = [$this->clients, null];
        $leavesCycles = $clients?->giveBack() === false || $this->driver !== null;
        $clients = $this->queue = $this->driver = null;
        if ($leavesCycles || claimed() !== []) {
            gc_collect_cycles();
        }
    }
}
