<?php

declare(strict_types=1);

namespace Troupe\Adapters\Messenger;

use Psr\Container\ContainerInterface as Locator;
use Symfony\Component\DependencyInjection\ContainerInterface;
use Symfony\Component\EventDispatcher\EventDispatcherInterface;
use Symfony\Component\Messenger\Event\WorkerMessageFailedEvent;
use Symfony\Component\Messenger\Event\WorkerRunningEvent;
use Symfony\Component\Messenger\Event\WorkerStartedEvent;
use Symfony\Component\Messenger\EventListener;
use Symfony\Component\Messenger\MessageBusInterface;
use Symfony\Component\Messenger\Worker;
use Troupe\Adapters\DoctrineTransactions;
use Troupe\Adapters\Ending;
use Troupe\Jobs\Job;

/** Handles Messenger's messages on a queue's thread, in place of `messenger:consume`. */
final class Consumer
{
    /** Stored jobs hold this name, and the arguments of that method. */
    public const CALL = self::class . '::run';

    /** Seconds until a message that a listener held back comes again, as with Doctrine's transport. */
    private const REDELIVERY = 3600;

    /** A container that a command compiled has those that use pcntl, which a server lacks. */
    private const FOR_A_PROCESS = [
        EventListener\DispatchPcntlSignalListener::class,
        EventListener\StopWorkerOnRestartSignalListener::class,
        EventListener\StopWorkerOnSignalsListener::class,
        EventListener\StopWorkerOnSigtermSignalListener::class,
    ];

    public function __construct(
        private readonly ContainerInterface $container,
        private readonly Locator $transports,
        private readonly MessageBusInterface $bus,
        private readonly EventDispatcherInterface $events,
        private readonly ?Locator $rateLimiters,
    ) {
        foreach ([WorkerStartedEvent::class, WorkerRunningEvent::class] as $event) {
            foreach ($events->getListeners($event) as $listener) {
                $owner = is_array($listener) ? $listener[0] : null;
                if (is_object($owner) && in_array($owner::class, self::FOR_A_PROCESS, true)) {
                    $events->removeListener($event, $listener);
                }
            }
        }
    }

    /** The transport reads the message from the job's other arguments. */
    public function run(string $name): void
    {
        $job = Job::current();
        $transport = $this->transports->get($name);
        $delivery = new Delivery($transport, $transport->open($job));
        $limiters = $this->rateLimiters?->has($name) ? [$name => $this->rateLimiters->get($name)] : null;
        Ending::follow(
            function () use ($job, $name, $delivery, $limiters): void {
                $delivery->handTo(new Worker([$name => $delivery], $this->bus, $this->events, null, $limiters));
                $job->release(self::REDELIVERY);
            },
            fn (bool $exited) => $this->end($job, $name, $delivery, $exited),
        );
    }

    private function end(Job $job, string $name, Delivery $delivery, bool $exited): void
    {
        try {
            DoctrineTransactions::rollBack($this->container);
            if (($exited || $job->hasTimedOut()) && !$delivery->isSettled) {
                $error = new \RuntimeException($exited ? 'The handler called exit().' : 'The handler timed out.');
                $this->events->dispatch(new WorkerMessageFailedEvent($delivery->envelope, $name, $error));
                $delivery->reject($delivery->envelope);
            }
        } finally {
            $this->container->get('services_resetter', ContainerInterface::NULL_ON_INVALID_REFERENCE)?->reset();
        }
    }
}
