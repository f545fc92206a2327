<?php

/** @generate-class-entries */

namespace OxPHP\Shared\Once {
    /** What an exception from the factory does to the cell. A fatal error always empties it. */
    enum FailureMode: int
    {
        /** It is empty again, and the next caller runs its own factory. */
        case Reset = 0;
        /** Every later read or write throws `PoisonedException`. */
        case Poison = 1;
    }

    enum Status
    {
        case Uninitialized;
        /** A factory is running. */
        case Pending;
        case Ready;
        case Poisoned;
    }
}

namespace OxPHP\Shared {
    /**
     * A value that is set one time, for all threads. Each read returns a copy.
     *
     * @strict-properties
     * @not-serializable
     */
    final class Once implements Shareable
    {
        public function __construct(Once\FailureMode $onFactoryError = \OxPHP\Shared\Once\FailureMode::Reset)
        {
        }

        /** Never waits: throws `UninitializedException` until there is a value. */
        public function get(): mixed
        {
        }

        /** False if there is a value already, or a factory is running. */
        public function trySet(mixed $value): bool
        {
        }

        /**
         * Returns the value, or stores and returns `$factory()`. While one factory runs, other
         * fibers wait for it. A call from inside that factory throws `DeadlockException`.
         */
        public function getOrInit(callable $factory): mixed
        {
        }

        public function status(): Once\Status
        {
        }

        /** Equal for all handles on one cell. */
        public function id(): int
        {
        }
    }
}
