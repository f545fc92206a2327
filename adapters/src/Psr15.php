<?php

declare(strict_types=1);

namespace Troupe\Adapters;

use OxPHP\Server\Worker;
use Psr\Http\Message\ServerRequestInterface;
use Psr\Http\Server\RequestHandlerInterface;
use Troupe\Adapters\Psr15\Reachable;
use Troupe\Adapters\Psr15\ResponseWriter;

/**
 * Serves a PSR-15 handler until the worker retires. The application's own PSR-7 library makes each
 * request from the superglobals, so the handler gets what it would under FPM.
 */
final class Psr15 extends Adapter
{
    private function __construct(
        private readonly RequestHandlerInterface $handler,
        private readonly \Closure $fromGlobals,
        private readonly Snapshot $booted,
    ) {
    }

    /**
     * Takes one request at a time, and after each puts the handler and the objects that it leads to
     * back as they are now.
     *
     * @param callable(): ServerRequestInterface $fromGlobals
     * @param list<class-string> $keep whose instances are left as each request leaves them
     */
    public static function serve(RequestHandlerInterface $handler, callable $fromGlobals, array $keep = []): void
    {
        foreach ($keep as $type) {
            if (!class_exists($type) && !interface_exists($type)) {
                throw new \InvalidArgumentException("\$keep names $type, which is no class or interface");
            }
        }
        $booted = new Snapshot(Reachable::from($handler, except: $keep), $keep, []);
        (new self($handler, $fromGlobals(...), $booted))->run();
    }

    /**
     * For a handler that keeps nothing of a request in its objects. Nothing is put back, and requests
     * overlap, up to `$maxConcurrent` and `php.max_fibers`.
     *
     * @param callable(): ServerRequestInterface $fromGlobals
     */
    public static function serveStateless(
        RequestHandlerInterface $handler,
        callable $fromGlobals,
        ?int $maxConcurrent = null,
    ): void {
        // The values of `.env` are in both, and each request has a new `$_SERVER`.
        $variables = array_intersect_key($_SERVER, $_ENV);

        Worker::current()->serve(static function () use ($handler, $fromGlobals, $variables): void {
            $_SERVER += $variables;
            self::answer($handler, $fromGlobals);
        }, $maxConcurrent);
    }

    protected function handle(): void
    {
        self::answer($this->handler, $this->fromGlobals);
    }

    protected function reset(): void
    {
        $this->booted->restore();
    }

    /** PSR-15 has no hook for one. Troupe logs it, and answers 500. */
    protected function reportFatalError(): void
    {
    }

    private static function answer(RequestHandlerInterface $handler, callable $fromGlobals): void
    {
        try {
            $request = $fromGlobals();
        } catch (\InvalidArgumentException $refusal) {
            error_log('The PSR-7 library refused a request: ' . addcslashes($refusal->getMessage(), "\0..\37\177"));
            http_response_code(400);
            return;
        }
        ResponseWriter::write($handler->handle($request), $request->getMethod());
    }
}
