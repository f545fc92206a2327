<?php

declare(strict_types=1);

namespace Troupe\Adapters;

use OxPHP\Server\Worker;

/** Gives a booted framework one request at a time, and resets it after each, however it ends. */
abstract class Adapter
{
    private bool $used = false;

    abstract protected function handle(): void;

    abstract protected function reset(): void;

    final protected function run(): void
    {
        Worker::current()->serve(function (): void {
            // A shutdown function that exits or throws stops the later ones.
            $this->resetIfUsed();
            $this->used = true;
            // exit() skips `finally`. Registering twice puts the reset after the application's own.
            register_shutdown_function(register_shutdown_function(...), $this->resetIfUsed(...));
            $this->handle();
        }, maxConcurrent: 1);
    }

    private function resetIfUsed(): void
    {
        if (!$this->used) {
            return;
        }
        try {
            $this->reset();
            $this->used = false;
        } finally {
            if ($this->used) {
                Worker::current()->scheduleExit();
            }
        }
    }
}
