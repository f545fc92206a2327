<?php

declare(strict_types=1);

namespace Demo;

/** Runs three slow jobs at once, as tasks on the async workers. */
final class FanOut
{
    // phpcs:disable Generic.NamingConventions.UpperCaseConstantName -- it takes the type for the name
    /** Each job stands in for a remote service, by waiting this many seconds. */
    private const array JOBS = ['Profile' => 0.3, 'Orders' => 0.5, 'Offers' => 0.4];

    /** @return array{jobs: list<array<string, string|float>>, one_by_one_ms: float, together_ms: float} */
    public static function run(): array
    {
        $origin = hrtime(true);

        $promises = [];
        foreach (self::JOBS as $name => $seconds) {
            $promises[] = oxphp_async(static function () use ($name, $seconds, $origin): array {
                $start = hrtime(true);
                oxphp_sleep($seconds);

                return [
                    'name' => $name,
                    'start_ms' => ($start - $origin) / 1e6,
                    'took_ms' => (hrtime(true) - $start) / 1e6,
                ];
            });
        }

        // While this request waits, its worker serves others.
        $jobs = [];
        foreach ($promises as $promise) {
            $jobs[] = oxphp_async_await($promise);
        }

        return [
            'jobs' => $jobs,
            'one_by_one_ms' => array_sum(array_column($jobs, 'took_ms')),
            'together_ms' => (hrtime(true) - $origin) / 1e6,
        ];
    }
}
