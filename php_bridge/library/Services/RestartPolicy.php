<?php

declare(strict_types=1);

namespace Troupe\Services;

/**
 * What a daemon does about a worker that has ended.
 *
 * @winter Process\Daemon\RestartPolicy
 */
readonly class RestartPolicy
{
    /**
     * @param int $maxRestarts The daemon fails when its workers together have needed this many. 0 is no limit.
     * @param float $backoff Seconds before a slot's first restart. They double with each further one, up to 30.
     */
    public function __construct(
        public RestartMode $mode = RestartMode::ON_FAILURE,
        public int $maxRestarts = 0,
        public float $backoff = 1.0,
    ) {
        foreach (compact('maxRestarts', 'backoff') as $name => $value) {
            if (!($value >= 0)) {
                throw new DaemonConfigException("RestartPolicy: \$$name must be 0 or more");
            }
        }
    }

    public static function default(): self
    {
        return new self();
    }

    public function shouldRestart(bool $crashed): bool
    {
        return $this->mode === RestartMode::ALWAYS || ($crashed && $this->mode === RestartMode::ON_FAILURE);
    }
}
