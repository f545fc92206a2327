<?php

declare(strict_types=1);

namespace Troupe\Internal;

/**
 * An HTTP client has one object that drives all of its transfers, and calls all of their callbacks.
 * A request or task never uses that one. It borrows a twin, which is made from the same arguments.
 */
final class OwnClients
{
    /** @var ?\WeakMap<object, Twins> */
    private static ?\WeakMap $shared = null;

    /** @var \WeakMap<object, object> By the shared object. */
    private \WeakMap $twins;

    /** @var \WeakMap<object, Twins> Where each came from. One may outlive its shared object. */
    private \WeakMap $lenders;

    private function __construct()
    {
        $this->twins = new \WeakMap();
        $this->lenders = new \WeakMap();
    }

    /**
     * For such an object that is being constructed.
     *
     * @param class-string $class
     * @param list<mixed> $arguments
     */
    public static function share(object $made, string $class, array $arguments): void
    {
        self::$shared ??= new \WeakMap();
        self::$shared[$made] = new Twins($class, $arguments);
    }

    /** What the running request or task uses in its place. */
    public static function own(object $shared): object
    {
        if (own_fiber() === null || !isset(self::$shared[$shared])) {
            return $shared;
        }
        $own = OwnState::current()->clients ??= new self();
        $twin = $own->twins[$shared] ??= $own->borrow(self::$shared[$shared]);
        Twins::copySettings($shared, $twin);
        return $twin;
    }

    /** False if any had work left, and so is garbage now. */
    public function giveBack(): bool
    {
        $wereIdle = true;
        foreach ($this->lenders as $twin => $lender) {
            $wereIdle = $lender->takeBack($twin) && $wereIdle;
        }
        return $wereIdle;
    }

    private function borrow(Twins $lender): object
    {
        $twin = $lender->lend();
        unset(self::$shared[$twin]);
        $this->lenders[$twin] = $lender;
        return $twin;
    }
}
