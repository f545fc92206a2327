<?php

declare(strict_types=1);

namespace Troupe\Adapters;

use OxPHP\Server\Worker;
use Symfony\Component\DependencyInjection\Container;
use Symfony\Component\ErrorHandler\ErrorHandler;
use Symfony\Component\HttpFoundation\Request;
use Symfony\Component\HttpKernel\EventListener\AbstractSessionListener;
use Symfony\Component\HttpKernel\Kernel;
use Symfony\Component\HttpKernel\KernelEvents;
use Troupe\Concurrent\Executors;

final class Symfony extends Adapter
{
    private bool $endedWell = true;
    private bool $kernelOwesReset = false;
    private readonly Statics $statics;

    /** Whether the trusted proxies include `REMOTE_ADDR`, which Symfony looks up only at boot. */
    private readonly bool $trustsThePeer;

    private function __construct(private readonly Kernel $kernel)
    {
        $this->statics = new Statics('Symfony\Component\HttpFoundation');
        $proxies = implode(',', (array) $this->parameter('kernel.trusted_proxies'));
        $this->trustsThePeer = str_contains($proxies, 'REMOTE_ADDR');
    }

    /** Boots the kernel, and serves requests until the worker retires. */
    public static function serve(Kernel $kernel): void
    {
        // Symfony guesses this from the SAPI's name, and bundles ask it whether they will outlive a request.
        $_SERVER['APP_RUNTIME_MODE'] = $_ENV['APP_RUNTIME_MODE'] = 'web=1&worker=1';
        $kernel->boot();
        self::setUpSessions($kernel);
        (new self($kernel))->run();
        $kernel->shutdown();
    }

    /** Boots the kernel with no request, as `async.bootstrap` needs. */
    public static function boot(Kernel $kernel): void
    {
        $_SERVER['APP_RUNTIME_MODE'] = $_ENV['APP_RUNTIME_MODE'] = 'web=0';
        $kernel->boot();
        Executors::useContainer($kernel->getContainer());
    }

    protected function handle(): void
    {
        $this->endedWell = false;
        $this->kernelOwesReset = true;
        if ($this->trustsThePeer) {
            $proxies = [...Request::getTrustedProxies(), 'REMOTE_ADDR'];
            Request::setTrustedProxies($proxies, Request::getTrustedHeaderSet());
        }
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

    protected function reportFatalError(): void
    {
        ErrorHandler::handleFatalError();
    }

    protected function reset(): void
    {
        DoctrineTransactions::rollBack($this->kernel->getContainer());
        if (!$this->endedWell) {
            Worker::current()->scheduleExit();
            return;
        }
        $this->resetServices();
        $this->statics->restore();
    }

    /** Left to the next request, this would hold back buffered logs. */
    private function resetServices(): void
    {
        // The kernel does it only once for each request, and while debugging starts the profiler's clock too.
        if ($this->kernelOwesReset && !$this->kernel->isDebug()) {
            $this->kernelOwesReset = false;
            $this->kernel->boot();
        } else {
            $this->kernel->getContainer()->get('services_resetter', Container::NULL_ON_INVALID_REFERENCE)?->reset();
        }
    }

    private function parameter(string $name): mixed
    {
        $container = $this->kernel->getContainer();
        return $container->hasParameter($name) ? $container->getParameter($name) : null;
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
