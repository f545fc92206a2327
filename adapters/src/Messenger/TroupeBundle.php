<?php

declare(strict_types=1);

namespace Troupe\Adapters\Messenger;

use Symfony\Component\DependencyInjection\ContainerBuilder;
use Symfony\Component\DependencyInjection\Reference;
use Symfony\Component\HttpKernel\Bundle\Bundle;

/** Adds the Messenger transport `troupe://QUEUE`. */
final class TroupeBundle extends Bundle
{
    public function build(ContainerBuilder $container): void
    {
        $container->register(TransportFactory::class, TransportFactory::class)->addTag('messenger.transport_factory');
        $container->register(Consumer::class, Consumer::class)->setPublic(true)->setArguments([
            new Reference('service_container'),
            new Reference('messenger.receiver_locator'),
            new Reference('messenger.routable_message_bus'),
            new Reference('event_dispatcher'),
            new Reference('messenger.rate_limiter_locator', ContainerBuilder::NULL_ON_INVALID_REFERENCE),
        ]);
    }
}
