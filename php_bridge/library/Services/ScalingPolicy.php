<?php

declare(strict_types=1);

namespace Troupe\Services;

/**
 * How closely a daemon follows its `desiredReplicas()`. Times are seconds.
 *
 * @winter Process\Daemon\ScalingPolicy
 */
readonly class ScalingPolicy
{
    /**
     * @param float $scaleInterval How often it asks.
     * @param float $scaleUpDelay It grows to the lowest answer within this time.
     * @param float $scaleDownStabilization It shrinks to the highest answer within this time.
     * @param float $cooldown The least time between two changes.
     * @param int $scaleStep The most workers that one change adds or takes. 0 is no limit.
     */
    public function __construct(
        public float $scaleInterval = 1.0,
        public float $scaleUpDelay = 0.0,
        public float $scaleDownStabilization = 60.0,
        public float $cooldown = 3.0,
        public int $scaleStep = 0,
    ) {
        if (!($scaleInterval > 0)) {
            throw new DaemonConfigException('ScalingPolicy: $scaleInterval must be above 0');
        }
        foreach (compact('scaleUpDelay', 'scaleDownStabilization', 'cooldown', 'scaleStep') as $name => $value) {
            if (!($value >= 0)) {
                throw new DaemonConfigException("ScalingPolicy: \$$name must be 0 or more");
            }
        }
    }

    public static function default(): self
    {
        return new self();
    }
}
