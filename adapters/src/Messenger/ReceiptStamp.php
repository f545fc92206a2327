<?php

declare(strict_types=1);

namespace Troupe\Adapters\Messenger;

use Symfony\Component\Messenger\Stamp\NonSendableStampInterface;
use Troupe\Jobs\Job;

/** The job that a message came in. */
final class ReceiptStamp implements NonSendableStampInterface
{
    public function __construct(public readonly Job $job)
    {
    }
}
