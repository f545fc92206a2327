<?php

declare(strict_types=1);

namespace Troupe\Services\Internal;

/** Compiled only for an application that has psr/log, of any version. */
final class PsrLog extends Log implements \Psr\Log\LoggerInterface
{
}
