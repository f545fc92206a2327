<?php

declare(strict_types=1);

namespace Demo;

use OxPHP\Shared\Channel;

/**
 * A channel of words, and the task that stamps them: it searches for a number that makes the
 * word's SHA-256 start with four zeros. That takes work to find and none to check.
 *
 * Each worker has its own queue, and a visitor's next request may reach another worker. So every
 * job brings a channel for its receipt.
 */
final class StampQueue
{
    private function __construct(private readonly Channel $jobs)
    {
    }

    /** Call this at boot: a task started there lives as long as its worker. */
    public static function start(): self
    {
        $jobs = new Channel(64);

        oxphp_async(static function () use ($jobs): void {
            $consumer = bin2hex(random_bytes(2));

            // The channel closes at shutdown, and the loop ends once it is empty.
            for ($count = 1; ($job = $jobs->recv())->isOk(); $count++) {
                [$word, $receipts] = $job->value();

                $nonce = 0;
                while (!str_starts_with($hash = hash('sha256', $word . $nonce), '0000')) {
                    $nonce++;
                }

                $receipts->send([
                    'word' => $word,
                    'nonce' => $nonce,
                    'hash' => $hash,
                    'consumer' => $consumer,
                    'count' => $count,
                ]);
            }
        });

        return new self($jobs);
    }

    /** @return array<string, string|int>|null The receipt, or null if the job was not done. */
    public function submit(string $word): ?array
    {
        $receipts = new Channel(1);
        if (!$this->jobs->trySend([$word, $receipts])->isOk()) {
            return null;
        }

        return $receipts->recvTimeout(30_000)->valueOr(null);
    }
}
