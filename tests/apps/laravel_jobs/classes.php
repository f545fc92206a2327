<?php

namespace App;

use Illuminate\Contracts\Queue\{ShouldBeUnique, ShouldQueue};
use Illuminate\Support\Facades\{Artisan, Queue, Route};

function note(string $name, mixed $value = null): void
{
    file_put_contents(base_path('notes'), json_encode([$name, $value, microtime(true)]) . "\n", FILE_APPEND);
}

/** Notes each attempt, and then runs the code that is given for it. */
class Scripted implements ShouldQueue
{
    use \Illuminate\Bus\Queueable;
    use \Illuminate\Foundation\Bus\Dispatchable;
    use \Illuminate\Queue\InteractsWithQueue;

    public function __construct(
        public string $name,
        public array $steps = [],
        public $tries = null,
        public $backoff = null,
        public $timeout = null,
        public $failOnTimeout = false,
        public $maxExceptions = null,
    ) {
    }

    public function handle()
    {
        note($this->name, $this->attempts());
        eval('namespace App; use Illuminate\Support\Facades\{DB, Log};' . ($this->steps[$this->attempts() - 1] ?? '') . ';');
    }

    public function failed($error)
    {
        note("$this->name failed", $error?->getMessage());
    }
}

class Unique extends Scripted implements ShouldBeUnique
{
}

/** Troupe's own kind of job. */
class Plain
{
    public function __construct(private \Illuminate\Contracts\Config\Repository $config)
    {
    }

    public function __invoke()
    {
        note('plain', $this->config->get('app.url'));
    }
}

/** The benchmarks' job. It leaves its number and the time, in 16 bytes. */
class Tick implements ShouldQueue
{
    use \Illuminate\Bus\Queueable;
    use \Illuminate\Queue\InteractsWithQueue;
    use \Illuminate\Queue\SerializesModels;

    public function __construct(public int $number)
    {
    }

    public function handle()
    {
        file_put_contents(base_path('ticks'), pack('qq', $this->number, hrtime(true)), FILE_APPEND);
    }
}

class Provider extends \Illuminate\Support\ServiceProvider
{
    public function boot()
    {
        $this->app->scoped('scoped', fn () => new \stdClass());
        Route::post('/', fn () => [
            eval('namespace App; use Illuminate\Support\Facades\{Bus, DB, Queue};' . request()->getContent() . ';'),
        ]);
        if ($this->app->runningInConsole()) {
            Artisan::command('ticks {count}', function (int $count) {
                array_map(fn ($number) => Queue::push(new Tick($number)), range(1, $count));
            });
        }
    }
}
