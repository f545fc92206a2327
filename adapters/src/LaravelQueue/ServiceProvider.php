<?php

declare(strict_types=1);

namespace Troupe\Adapters\LaravelQueue;

use Illuminate\Queue\QueueManager;

/** Adds the queue driver `troupe`, and a connection of that name unless the application has one. */
final class ServiceProvider extends \Illuminate\Support\ServiceProvider
{
    public function register(): void
    {
        $config = $this->app['config'];
        $config->set('queue.connections.troupe', $config->get('queue.connections.troupe', ['driver' => 'troupe']));
        $this->app->singleton(Consumer::class);
        $this->callAfterResolving('queue', static function (QueueManager $manager): void {
            $manager->addConnector('troupe', static fn (): Connector => new Connector());
        });
    }
}
