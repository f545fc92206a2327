<?php

declare(strict_types=1);

namespace Troupe\Services\Internal;

use Troupe\Services\ScalingPolicy;

/** Says how many workers a daemon should have, from its demand over time. */
final class Scaler
{
    /** As for a script's `replicas`. */
    private const MOST_WORKERS = 1024;

    /** @var list<array{float, int}> Each demand, and since when it has held. The oldest is first. */
    private array $demands = [];
    private float $changedAt = -INF;

    public function __construct(public readonly ScalingPolicy $policy, private readonly \Closure $desired)
    {
    }

    /** Asks the daemon. */
    public function sample(): int
    {
        $demand = max(0, min(($this->desired)(), self::MOST_WORKERS));
        $now = Clock::now();
        if ($this->demands === [] || end($this->demands)[1] !== $demand) {
            $this->demands[] = [$now, $demand];
        }
        $horizon = $now - max($this->policy->scaleUpDelay, $this->policy->scaleDownStabilization);
        while (($this->demands[1][0] ?? INF) <= $horizon) {
            array_shift($this->demands);
        }
        return $demand;
    }

    public function sizeAfter(int $size): int
    {
        $this->sample();
        $now = Clock::now();
        if ($now - $this->changedAt < $this->policy->cooldown) {
            return $size;
        }
        $floor = min($this->demandsSince($now - $this->policy->scaleUpDelay));
        $ceiling = max($this->demandsSince($now - $this->policy->scaleDownStabilization));
        $step = min($this->policy->scaleStep ?: self::MOST_WORKERS, self::MOST_WORKERS);
        $next = $floor > $size ? min($floor, $size + $step) : max(min($size, $ceiling), $size - $step);
        if ($next !== $size) {
            $this->changedAt = $now;
        }
        return $next;
    }

    /** @return non-empty-list<int> */
    private function demandsSince(float $start): array
    {
        $found = [];
        foreach (array_reverse($this->demands) as [$since, $demand]) {
            $found[] = $demand;
            if ($since <= $start) {
                break;
            }
        }
        return $found;
    }
}
