<?php

declare(strict_types=1);

namespace Troupe\Adapters;

use OxPHP\Server\Worker;
use Symfony\Component\HttpFoundation\Request;
use Symfony\Component\HttpKernel\EventListener\AbstractSessionListener;
use Symfony\Component\HttpKernel\Kernel;
use Symfony\Component\HttpKernel\KernelEvents;

final class Symfony extends Adapter
{
    private bool $endedWell = true;

    private function __construct(private readonly Kernel $kernel)
    {
    }

    /** Boots the kernel, and serves requests until the worker retires. */
    public static function serve(Kernel $kernel): void
    {
        $kernel->boot();
        self::setUpSessions($kernel);
        (new self($kernel))->run();
        $kernel->shutdown();
    }

    protected function handle(): void
    {
        $this->endedWell = false;
        $request = Request::createFromGlobals();
        try {
            $response = $this->kernel->handle($request);
        } catch (\Error $error) {
            // A kernel may leave these to PHP's exception handler, which knows only the first request.
            $this->kernel->getContainer()->get('http_kernel')->terminateWithException($error, $request);
            return;
        }
        $response->send();
        $this->kernel->terminate($request, $response);
        $this->endedWell = true;
    }

    /** The kernel resets its services as the next request begins, unless this one was cut short. */
    protected function reset(): void
    {
        if (!$this->endedWell) {
            Worker::current()->scheduleExit();
        }
    }

    /**
     * The session's services set ini values and the save handler once, when they are built. Those
     * would end with the request that built them, so they are built now.
     */
    private static function setUpSessions(Kernel $kernel): void
    {
        foreach ($kernel->getContainer()->get('event_dispatcher')->getListeners(KernelEvents::REQUEST) as $listener) {
            if (is_array($listener) && $listener[0] instanceof AbstractSessionListener) {
                (fn (): mixed => $this->getSession())->call($listener[0]);
            }
        }
    }
}
