<?php

declare(strict_types=1);

namespace Troupe\Adapters;

use Symfony\Component\DependencyInjection\ContainerInterface;

final class DoctrineTransactions
{
    /** Doctrine's own reset leaves a transaction open. */
    public static function rollBack(ContainerInterface $container): void
    {
        $ids = $container->hasParameter('doctrine.connections') ? $container->getParameter('doctrine.connections') : [];
        foreach ($ids as $id) {
            $connection = $container->initialized($id) ? $container->get($id) : null;
            for ($depth = $connection?->getTransactionNestingLevel() ?? 0; $depth > 0; $depth--) {
                $connection->rollBack();
            }
        }
    }
}
