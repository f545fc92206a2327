<?php

// Debian's Symfony is older than this interface.

namespace Symfony\Component\Messenger\Transport\Receiver;

use Symfony\Component\Messenger\Envelope;

interface KeepaliveReceiverInterface extends ReceiverInterface
{
    public function keepalive(Envelope $envelope, ?int $seconds = null): void;
}
