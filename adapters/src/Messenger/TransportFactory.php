<?php

declare(strict_types=1);

namespace Troupe\Adapters\Messenger;

use Symfony\Component\Messenger\Exception\InvalidArgumentException;
use Symfony\Component\Messenger\Transport\Receiver\KeepaliveReceiverInterface;
use Symfony\Component\Messenger\Transport\Serialization\SerializerInterface;
use Symfony\Component\Messenger\Transport\TransportFactoryInterface;

final class TransportFactory implements TransportFactoryInterface
{
    private const SCHEME = 'troupe://';

    /** @param array<string, mixed> $options */
    public function supports(string $dsn, array $options): bool
    {
        return str_starts_with($dsn, self::SCHEME);
    }

    /** @param array<string, mixed> $options */
    public function createTransport(string $dsn, array $options, SerializerInterface $serializer): Transport
    {
        $queue = substr($dsn, strlen(self::SCHEME)) ?: 'default';
        if (str_contains($queue, '?') || array_keys($options) !== ['transport_name']) {
            throw new InvalidArgumentException("$dsn takes no options. Set its queue up in Troupe's settings.");
        }
        $arguments = [$options['transport_name'], $queue, $serializer];
        // Symfony 7.2 added the interface.
        return interface_exists(KeepaliveReceiverInterface::class)
            ? new class (...$arguments) extends Transport implements KeepaliveReceiverInterface {
            }
            : new Transport(...$arguments);
    }
}
