<?php

declare(strict_types=1);

namespace Troupe\Internal;

use Revolt\EventLoop\FiberLocal;
use Revolt\EventLoop\Internal\AbstractDriver;

/** Lets Revolt take a request or task for a whole script, which has an event loop of its own. */
final class OwnEventLoop
{
    private static int $drivers = 0;

    /** `Fiber::getCurrent()`, but null for the request or task itself, which is Revolt's `{main}`. */
    public static function currentFiber(): ?\Fiber
    {
        $fiber = \Fiber::getCurrent();
        if ($fiber === null || $fiber === own_fiber()) {
            return null;
        }
        OwnState::claim($fiber);
        return $fiber;
    }

    /** For a driver that is being constructed. */
    public static function prepare(AbstractDriver $driver): void
    {
        if (own_fiber() === null) {
            return;
        }
        // An object that outlives its loop still cancels its callbacks by id, in whichever loop is
        // then current. So no two loops count through the same ids.
        $firstId = 'loop' . ++self::$drivers . 'aaaaaaaaaa';
        (new \ReflectionProperty(AbstractDriver::class, 'nextId'))->setValue($driver, $firstId);
        $driver->setErrorHandler(OwnState::ofThread()->driver?->getErrorHandler());
    }

    /** Ends the Fibers that have used the loop and still wait, even if something refers to them. */
    public static function unwind(): void
    {
        $failure = null;
        foreach (claimed() as $object) {
            try {
                if ($object instanceof \Fiber) {
                    unwind_fiber($object);
                }
            } catch (\Throwable $thrown) {
                $failure ??= $thrown;
            }
        }
        FiberLocal::clear();
        if ($failure !== null) {
            throw $failure;
        }
    }
}
