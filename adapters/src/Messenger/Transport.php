<?php

declare(strict_types=1);

namespace Troupe\Adapters\Messenger;

use Symfony\Component\Messenger\Envelope;
use Symfony\Component\Messenger\Exception\LogicException;
use Symfony\Component\Messenger\Exception\MessageDecodingFailedException;
use Symfony\Component\Messenger\Exception\TransportException;
use Symfony\Component\Messenger\Stamp\DelayStamp;
use Symfony\Component\Messenger\Stamp\TransportMessageIdStamp;
use Symfony\Component\Messenger\Transport\Receiver\ListableReceiverInterface;
use Symfony\Component\Messenger\Transport\Receiver\MessageCountAwareInterface;
use Symfony\Component\Messenger\Transport\Receiver\QueueReceiverInterface;
use Symfony\Component\Messenger\Transport\Serialization\SerializerInterface;
use Symfony\Component\Messenger\Transport\SetupableTransportInterface;
use Symfony\Component\Messenger\Transport\TransportInterface;
use Troupe\Adapters\Queues;
use Troupe\Jobs\Job;
use Troupe\Jobs\Queue;

/** Keeps each message as a job of one queue. */
class Transport implements
    TransportInterface,
    ListableReceiverInterface,
    MessageCountAwareInterface,
    QueueReceiverInterface,
    SetupableTransportInterface
{
    private const MOST_LISTED = 100_000;

    public function __construct(
        private readonly string $name,
        private readonly string $queue,
        private readonly SerializerInterface $serializer,
    ) {
    }

    public function send(Envelope $envelope): Envelope
    {
        $encoded = $this->serializer->encode($envelope);
        $arguments = [$this->name, $encoded['body'], $encoded['headers'] ?? []];
        $id = $this->ask(static fn (Queue $to): int => $to->push(Consumer::CALL, $arguments, self::delayOf($envelope)));
        return $envelope->with(new TransportMessageIdStamp($id));
    }

    /** @return list<Envelope> at most one, since another worker may be free for the next */
    public function get(int $fetchSize = 1): iterable
    {
        return $this->getFromQueues([$this->queue]);
    }

    /**
     * @param list<string> $queueNames
     * @return list<Envelope>
     */
    public function getFromQueues(array $queueNames, int $fetchSize = 1): iterable
    {
        foreach ($queueNames as $name) {
            if ($job = $this->ask(static fn (): ?Job => Queues::take($name, Consumer::CALL))) {
                return [$this->open($job)];
            }
        }
        return [];
    }

    public function ack(Envelope $envelope): void
    {
        $job = $envelope->last(ReceiptStamp::class)?->job
            ?? throw new LogicException('The message did not come from a Troupe transport.');
        $this->ask(static fn (Queue $queue): bool => $job->done() || $queue->remove($job->id));
    }

    /** Messenger has already sent a copy, if there is to be a retry. */
    public function reject(Envelope $envelope): void
    {
        $this->ack($envelope);
    }

    /** Troupe renews the lease by itself. */
    public function keepalive(Envelope $envelope, ?int $seconds = null): void
    {
    }

    /** There is nothing to make, but this tells if the queue is not declared. */
    public function setup(): void
    {
        $this->getMessageCount();
    }

    public function getMessageCount(): int
    {
        $counts = $this->ask(static fn (Queue $queue): array => $queue->counts());
        return $counts['ready'] + $counts['delayed'];
    }

    /** @return \Generator<Envelope> those that are due */
    public function all(?int $limit = null): iterable
    {
        $left = min($limit ?? self::MOST_LISTED, self::MOST_LISTED);
        // A job whose delay is over stays `delayed` until its queue is next asked for work.
        foreach (['ready', 'delayed'] as $state) {
            foreach ($left > 0 ? $this->ask(static fn (Queue $all): array => $all->list($state, $left)) : [] as $job) {
                $envelope = $job->call === Consumer::CALL ? $this->open($job) : null;
                if ($envelope && ($state === 'ready' || $job->pushedAt + self::delayOf($envelope) <= microtime(true))) {
                    $left--;
                    yield $envelope;
                }
            }
        }
    }

    public function find(mixed $id): ?Envelope
    {
        $number = filter_var($id, FILTER_VALIDATE_INT);
        $job = $number === false ? null : $this->ask(static fn (Queue $queue): ?Job => $queue->find($number));
        return $job?->call === Consumer::CALL ? $this->open($job) : null;
    }

    /** A message that cannot be decoded leaves the queue: as a dead letter, if it was claimed. */
    public function open(Job $job): Envelope
    {
        [, $body, $headers] = $job->arguments();
        try {
            $envelope = $this->serializer->decode(['body' => $body, 'headers' => $headers]);
        } catch (MessageDecodingFailedException $error) {
            $this->ask(static fn (Queue $queue): bool => $job->fail($error->getMessage()) || $queue->remove($job->id));
            throw $error;
        }
        return $envelope->withoutAll(TransportMessageIdStamp::class)
            ->with(new TransportMessageIdStamp($job->id), new ReceiptStamp($job));
    }

    /** In seconds. */
    private static function delayOf(Envelope $envelope): float
    {
        return max(0, $envelope->last(DelayStamp::class)?->getDelay() ?? 0) / 1000;
    }

    /**
     * @template T
     * @param \Closure(Queue): T $operation
     * @return T
     */
    private function ask(\Closure $operation): mixed
    {
        try {
            return $operation(Queues::named($this->queue));
        } catch (\RuntimeException $error) {
            throw new TransportException($error->getMessage(), 0, $error);
        }
    }
}
