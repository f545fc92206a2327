<?php

declare(strict_types=1);

namespace Troupe\Adapters;

use OxPHP\Server\Worker;

/** Gives a booted framework one request at a time, and resets it after each, however it ends. */
abstract class Adapter
{
    private const FATAL = E_ERROR | E_PARSE | E_CORE_ERROR | E_COMPILE_ERROR;

    private bool $used = false;
    private int $requests = 0;

    abstract protected function handle(): void;

    /** It may be called twice for one request. */
    abstract protected function reset(): void;

    /** The framework's own shutdown function was registered at boot, so no request runs it. */
    abstract protected function reportFatalError(): void;

    final protected function run(): void
    {
        // The framework wrote the values of `.env` to both, and each request has a new `$_SERVER`.
        $variables = array_intersect_key($_SERVER, $_ENV);
        // The reset needs it, whatever `zend.enable_gc` says.
        gc_enable();

        Worker::current()->serve(function () use ($variables): void {
            // A shutdown function that exits or throws stops the later ones.
            $this->resetIfUsed();
            $this->used = true;
            $_SERVER += $variables;
            // exit() skips `finally`.
            register_shutdown_function($this->end(...), ++$this->requests);
            $this->handle();
        }, maxConcurrent: 1);
    }

    private function end(int $request): void
    {
        // A WebSocket's handler outlasts its turn, and the application is another request's by now.
        if ($request !== $this->requests) {
            return;
        }
        if ((error_get_last()['type'] ?? 0) & self::FATAL) {
            $this->reportFatalError();
        }
        // This puts the reset after the application's own shutdown functions.
        register_shutdown_function($this->resetIfUsed(...));
    }

    private function resetIfUsed(): void
    {
        if (!$this->used) {
            return;
        }
        try {
            $this->reset();
            // A destructor may have used the application.
            if (Garbage::collect()) {
                $this->reset();
                Garbage::collect();
            }
            $this->used = false;
        } finally {
            if ($this->used) {
                Worker::current()->scheduleExit();
            }
        }
    }
}
