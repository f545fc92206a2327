<?php

/** @generate-class-entries */

namespace Troupe\Services {
    /** What a long-running script knows of its own life. */
    final class Service
    {
        private function __construct()
        {
        }

        /** Whether it has been asked to end. A script that asks this is given time to do so. */
        public static function isStopping(): bool
        {
        }

        /** Sleeps, but not past such a request. False if there has been one. */
        public static function sleep(float $seconds): bool
        {
        }

        /** From 0. Null outside a service. */
        public static function replica(): ?int
        {
        }
    }
}

/**
 * What `Process` and `Daemon` call. These are not for applications. A class's slot is -1, or else
 * that of a daemon's worker.
 */
namespace Troupe\Services\Internal {
    /** Runs it once, on a thread of its own. False if it is running on this host. */
    function spawn(string $class, int $slot): bool
    {
    }

    /** Has the caller count as its run, until `leave`. False if it is running on this host. */
    function adopt(string $class): bool
    {
    }

    function leave(bool $failed): void
    {
    }

    /** False if it is not running in this server. */
    function stop(string $class, int $slot, bool $force): bool
    {
    }

    /** Of its latest run: `ended`, `failed`, `stopping`, `busy`, `silence` and `startedAt`. */
    function inspect(string $class, int $slot): ?array
    {
    }

    /** Returns early when the caller is asked to stop, or something that it has spawned ends. */
    function wait(float $seconds): void
    {
    }

    /** Has the body's `wait` return, now or when it is next called. */
    function nudge(): void
    {
    }

    /** False in a task of an executor. */
    function is_body(): bool
    {
    }

    /** `$level` is one of PSR-3's. */
    function write_log(string $level, string $line): void
    {
    }

    /** It is a sign of life too. */
    function note_activity(bool $busy): void
    {
    }

    /** How long the caller has after a request to stop. 0 is no limit. */
    function set_grace(float $seconds): void
    {
    }
}
