<?php

declare(strict_types=1);

namespace Troupe\Adapters\Messenger;

use Symfony\Component\Messenger\Envelope;
use Symfony\Component\Messenger\Transport\Receiver\ReceiverInterface;
use Symfony\Component\Messenger\Worker;

/** Gives a worker one message, and has it stop after that. */
final class Delivery implements ReceiverInterface
{
    public bool $isSettled = false;

    /** @var \WeakReference<Worker> weak, so that the message is freed without the cycle collector */
    private \WeakReference $worker;

    public function __construct(private readonly Transport $transport, public readonly Envelope $envelope)
    {
    }

    public function handTo(Worker $worker): void
    {
        $this->worker = \WeakReference::create($worker);
        $worker->run();
    }

    /** @return list<Envelope> */
    public function get(int $fetchSize = 1): iterable
    {
        $this->worker->get()->stop();
        return [$this->envelope];
    }

    public function ack(Envelope $envelope): void
    {
        $this->isSettled = true;
        $this->transport->ack($this->envelope);
    }

    public function reject(Envelope $envelope): void
    {
        $this->ack($envelope);
    }
}
