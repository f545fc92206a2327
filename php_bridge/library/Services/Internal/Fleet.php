<?php

declare(strict_types=1);

namespace Troupe\Services\Internal;

use Troupe\Services\RestartPolicy;

/** A daemon's workers, as its master starts, watches, restarts and retires them. */
final class Fleet
{
    private const LONGEST_BACKOFF = 30.0;

    /** A worker of an earlier master may hold a slot, and its end is not announced. */
    private const PAUSE_FOR_TURN = 0.1;

    /** @var array<int, Slot> */
    private array $slots = [];
    private int $restarts = 0;

    /** @param \Closure $notify Takes the name of one of the daemon's hooks, and its arguments. */
    public function __construct(
        private readonly string $class,
        private readonly RestartPolicy $policy,
        private readonly float $longestSilence,
        private readonly object $logger,
        private readonly \Closure $notify,
    ) {
    }

    public function supervise(Scaler $scaler, \Closure $isRunning): void
    {
        try {
            $this->resize($scaler->sample());
            for ($scalesAt = Clock::now(); $isRunning();) {
                $this->reap();
                $this->startDue();
                if (Clock::now() >= $scalesAt) {
                    $this->scale($scaler);
                    $scalesAt = Clock::now() + $scaler->policy->scaleInterval;
                }
                $next = min([$scalesAt, ...array_column($this->slots, 'startsAt')]);
                wait(min($next - Clock::now(), $this->watch()));
            }
        } catch (\Throwable $thrown) {
            // A `finally` would wait after an interruption too.
            $this->drain();
            throw $thrown;
        }
        $this->drain();
    }

    private function drain(): void
    {
        $this->resize(0);
        for ($this->reap(); $this->slots !== []; $this->reap()) {
            wait($this->watch());
        }
    }

    private function scale(Scaler $scaler): void
    {
        ($this->notify)('tick');
        $size = count($this->kept());
        $next = $scaler->sizeAfter($size);
        if ($next !== $size) {
            $this->resize($next);
            ($this->notify)('onScale', $size, $next);
        }
    }

    /** @return array<int, Slot> */
    private function kept(): array
    {
        return array_filter($this->slots, static fn (Slot $slot): bool => !$slot->isRetiring);
    }

    private function resize(int $size): void
    {
        $needs = [];
        foreach ($this->kept() as $number => $slot) {
            $needs[$number] = [$slot->isRunning, $slot->isRunning && inspect($this->class, $number)['busy'], -$number];
        }
        arsort($needs);
        foreach (array_slice(array_keys($needs), $size) as $number) {
            $this->retire($number);
        }
        for ([$number, $missing] = [0, $size - count($needs)]; $missing > 0; ++$number) {
            if (!isset($this->slots[$number])) {
                $this->slots[$number] = new Slot();
                --$missing;
            }
        }
    }

    private function retire(int $number): void
    {
        if ($this->slots[$number]->isRunning) {
            $this->slots[$number]->isRetiring = true;
            stop($this->class, $number, false);
        } else {
            unset($this->slots[$number]);
        }
    }

    private function startDue(): void
    {
        foreach ($this->slots as $number => $slot) {
            if ($slot->startsAt > Clock::now()) {
                continue;
            }
            $slot->isRunning = spawn($this->class, $number);
            $slot->startsAt = $slot->isRunning ? INF : Clock::now() + self::PAUSE_FOR_TURN;
            if ($slot->isRunning) {
                ($this->notify)('onWorkerStart', $number, (int) getmypid());
            }
        }
    }

    private function reap(): void
    {
        foreach ($this->slots as $number => $slot) {
            $run = $slot->isRunning ? inspect($this->class, $number) : null;
            if ($run === null || !$run['ended']) {
                continue;
            }
            $hasCrashed = $run['failed'] || $slot->wasSilent;
            $slot->isRunning = $slot->wasSilent = false;
            ($this->notify)('onWorkerExit', $number, (int) getmypid(), $hasCrashed);
            if ($slot->isRetiring) {
                unset($this->slots[$number]);
            } elseif ($run['stopping'] && !$hasCrashed) {
                // The server has stopped it, which says nothing about the worker.
                $slot->startsAt = Clock::now() + self::PAUSE_FOR_TURN;
            } elseif ($this->policy->shouldRestart($hasCrashed)) {
                $this->restartLater($number, $hasCrashed);
            } elseif ($hasCrashed) {
                $this->logger->error("worker $number failed");
            }
        }
    }

    private function restartLater(int $number, bool $hasCrashed): void
    {
        if (++$this->restarts === $this->policy->maxRestarts) {
            throw new \RuntimeException("{$this->class} gives up: it has reached maxRestarts ({$this->restarts})");
        }
        $slot = $this->slots[$number];
        $pause = min($this->policy->backoff * 2 ** min($slot->restarts++, 60), self::LONGEST_BACKOFF);
        $slot->startsAt = Clock::now() + $pause;
        [$level, $how] = $hasCrashed ? ['error', 'failed'] : ['info', 'has ended'];
        $this->logger->log($level, "worker $number $how; starting it again in " . round($pause * 1000) . ' ms');
    }

    /** Interrupts the silent, and returns the seconds until another may be. */
    private function watch(): float
    {
        $soonest = INF;
        foreach ($this->longestSilence > 0 ? $this->slots : [] as $number => $slot) {
            $run = $slot->isRunning && !$slot->wasSilent ? inspect($this->class, $number) : null;
            if ($run === null || $run['ended']) {
                continue;
            }
            if ($run['silence'] < $this->longestSilence) {
                $soonest = min($soonest, $this->longestSilence - $run['silence']);
            } else {
                $this->logger->error("worker $number has been silent for {$this->longestSilence} s");
                $slot->wasSilent = true;
                stop($this->class, $number, true);
            }
        }
        return $soonest;
    }
}
