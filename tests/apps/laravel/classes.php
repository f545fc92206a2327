<?php

namespace App;

use Illuminate\Http\Request;
use Illuminate\Support\Facades\{Auth, Cache, Cookie, DB, Log, Route, View};

require_once getenv('GATES_PHP');
require_once __DIR__ . '/stand_ins.php';

class Kernel extends \Illuminate\Foundation\Http\Kernel
{
    protected $middleware = [
        \Illuminate\Cookie\Middleware\EncryptCookies::class,
        \Illuminate\Cookie\Middleware\AddQueuedCookiesToResponse::class,
        \Illuminate\Session\Middleware\StartSession::class,
    ];
}

class User extends \Illuminate\Foundation\Auth\User
{
    protected static function booted()
    {
        static::retrieved(fn ($user) => $user->events += 1);
    }
}

class Basket
{
    public function __construct(public ?string $user = null, public string $currency = 'EUR')
    {
    }
}

class Counter
{
    public private(set) int $visits = 0;
    public int $cents = 100 { set => $value * 100; }

    public function visit()
    {
        $this->visits++;
        $this->cents = 5;
    }
}

/** The container does not share its object. */
class Unshared extends \Illuminate\Support\Facades\Facade
{
    protected static function getFacadeAccessor()
    {
        return Basket::class;
    }
}

class Provider extends \Illuminate\Support\ServiceProvider
{
    public function boot()
    {
        $this->app->scoped('scoped', fn () => new \stdClass());
        $this->app->instance('early', new \stdClass());
        // Resolved at boot, these are harder to reset.
        array_map(app(...), ['auth', 'cookie', 'session', 'translator', 'view']);

        Route::get('/login', function (Request $request) {
            Auth::login(User::where('name', $request->query('name'))->first());
            session(['note' => $request->query('name')]);
        });
        Route::get('/me', function (Request $request) {
            $request->has('gate') && gate($request->query('gate'));
            return ['user' => Auth::user()?->name, 'note' => session('note'), 'query' => request('q')];
        });
        Route::any('/upload', fn (Request $request) => [
            md5_file($request->file('file')->move(sys_get_temp_dir(), 'moved')),
        ]);
        Route::get('/stream', fn () => response()->stream(function () {
            echo 'one';
            flush();
            echo request('q');
        }));
        Route::get('/file', fn () => response()->file(__FILE__));
        Route::get('/dirty', function (Request $request) {
            Auth::login(User::first());
            session(['note' => 'dirty']);
            config(['app.name' => 'dirty']);
            app()->setLocale('fr');
            app('scoped')->mark = app('early')->mark = 'dirty';
            View::share('mark', 'dirty');
            Cookie::queue('dirty', 'yes');
            DB::beginTransaction();
            DB::table('users')->delete();
            app()->terminating(fn () => file_put_contents(base_path('terminated'), 'x', FILE_APPEND));
            match ($request->query('end')) {
                'return' => null,
                'exception' => throw new \RuntimeException('on purpose'),
                'error' => throw new \Error('on purpose'),
                'exit' => exit(),
            };
        });
        Route::get('/state', fn () => [
            config('app.name'), app()->getLocale(), app('translator')->getLocale(), now()->locale,
            app('scoped'), app('early'), View::shared('mark'), Cookie::getQueuedCookies(),
            User::count(), User::first()->events,
        ]);
        $this->addWhatOctaneResets();
        $this->addStatics();
        $this->app->instance('counter', new class () extends Counter {});
        Route::get('/counter', function () {
            $found = [app('counter')->visits, app('counter')->cents, \OxPHP\Server\Worker::current()->requestCount()];
            app('counter')->visit();
            return $found;
        });
        Route::get('/linger', function () {
            Auth::login(User::first());
            app()->terminating(fn () => [gate('lingering'), mark('ended as ' . Auth::user()?->name)]);
        });
        Route::get('/lock', function () {
            require_once getenv('LOCK_PHP');
            $found = [config('app.left'), app('early')->left ?? null];
            $lock = new Lock(base_path('lock'), request('in') === 'cycle', function () {
                config(['app.left' => app('early')->left = 'private']);
                file_put_contents(base_path('destructed'), 'x', FILE_APPEND);
            });
            request('in') === 'static' ? Request::macro('lock', fn () => $lock) : app()->instance('lock', $lock);
            return [$lock->wasFree, ...$found];
        });
        Route::put('/form', fn (Request $request) => $request->post());
        Route::get('/version', fn () => [app()->version(), get_included_files()]);
        Route::get('/fatal', fn () => match (request('cause')) {
            'compile' => eval('class Twice { const A = 1, A = 2; }'),
            'memory' => array_map(fn () => str_repeat('x', 100_000), range(1, 10_000)),
        });
        Route::get('/env', fn () => [
            config('app.greeting'), env('GREETING'), getenv('GREETING'), $_ENV['GREETING'], $_SERVER['GREETING'],
        ]);
        Route::get('/task-env', fn () => [oxphp_async_await(oxphp_async(static fn () => config('app.greeting')))]);
        Route::get('/connection', function () {
            match (request('change')) {
                null => null,
                'prefix' => DB::setTablePrefix('tenant_'),
                'hook' => DB::beforeExecuting(fn () => throw new \LogicException('of another request')),
                'pretend' => DB::pretend(fn () => exit()),
                'purge' => DB::purge(),
                'tenant', 'tenant_and_back' => [config(['database.connections.main.database' => ':memory:']), DB::purge(), DB::select('SELECT 1')],
                'reconnect' => [config(['database.connections.main.database' => ':memory:']), DB::reconnect()],
            };
            request('change') === 'tenant_and_back' && config(['database.connections.main.database' => base_path('users.sqlite')]);
            if (!request('change')) {
                // A temporary table lasts as long as its connection.
                DB::connection()->getPdo()->exec('CREATE TEMP TABLE IF NOT EXISTS visits (a); INSERT INTO visits VALUES (1)');
                return [User::count(), DB::table('visits')->count()];
            }
        });
        Route::get('/task', fn () => oxphp_async_await(oxphp_async(
            static fn (int $id) => [User::findOrFail($id)->name, date_default_timezone_get()],
            (int) request('id'),
        )));
    }

    /** `/statics` gives what the framework keeps outside its container, and then changes it all. */
    private function addStatics()
    {
        Unshared::getFacadeRoot();
        Route::get('/statics', function () {
            $found = [
                'facade' => Unshared::getFacadeRoot()->user,
                'macros' => [Request::hasMacro('user_id'), \Illuminate\Validation\Rule::hasMacro('own')],
                'year' => now()->year > 2001,
                'length' => \Illuminate\Database\Schema\Builder::$defaultStringLength,
                'uuid' => (string) \Illuminate\Support\Str::uuid() === 'private',
                'words' => (fn () => isset(static::$snakeCache['Private']))->call(new \Illuminate\Support\Str()),
            ];
            Unshared::getFacadeRoot()->user = 'private';
            Request::macro('user_id', fn () => 'private');
            // Boot has not loaded this class.
            \Illuminate\Validation\Rule::macro('own', fn () => 'private');
            \Illuminate\Support\Carbon::setTestNow('2001-01-01');
            \Illuminate\Database\Schema\Builder::defaultStringLength(9);
            \Illuminate\Support\Str::createUuidsUsing(fn () => 'private');
            \Illuminate\Support\Str::snake('Private');
            return $found;
        });
    }

    /** `/octane` gives the state that Octane's listeners reset, and then changes it all. */
    private function addWhatOctaneResets()
    {
        $this->app->singleton(\Livewire\LivewireManager::class);
        $this->app->singleton(\Laravel\Socialite\Contracts\Factory::class, Drivers::class);
        app(\Laravel\Socialite\Contracts\Factory::class)->driver('boot');
        Cache::get('mark');
        Log::channel('buffered')->pushProcessor(new \Monolog\Processor\UidProcessor());
        // Laravel 8 does not add up the time of queries.
        $isTimed = method_exists(DB::connection('timed'), 'totalQueryDuration');
        $isTimed && DB::connection('timed')->whenQueryingForLongerThan(10, fn () => config(['app.slow' => true]));
        DB::connection('timed')->enableQueryLog();
        DB::connection('timed')->logQuery('at boot', [], 20);
        config(['app.slow' => false]);

        Route::get('/octane', function () use ($isTimed) {
            $timed = DB::connection('timed');
            $found = [
                'assets' => app(\Livewire\LivewireManager::class)::$assets,
                'drivers' => app(\Laravel\Socialite\Contracts\Factory::class)->made(),
                'cache' => Cache::get('mark'),
                'queries' => [$isTimed ? $timed->totalQueryDuration() : 0, $timed->getQueryLog(), $timed->hasModifiedRecords()],
                'dates' => \Carbon\Carbon::getLocale(),
                'fallback' => app('translator')->getFallback(),
                'url' => url('/'),
                'page' => \Illuminate\Pagination\Paginator::resolveCurrentPage(),
                'reset link' => \Illuminate\Auth\Notifications\ResetPassword::$createUrlCallback !== null,
            ];
            Log::channel('buffered')->info('visited');

            \Livewire\LivewireManager::$assets[] = 'private.js';
            app(\Laravel\Socialite\Contracts\Factory::class)->driver('request');
            Cache::put('mark', 'private');
            $timed->logQuery('slow', [], 20);
            $timed->recordsHaveBeenModified();
            \Carbon\Carbon::setLocale('fr');
            app('translator')->setFallback('fr');
            url()->forceRootUrl('http://private');
            \Illuminate\Pagination\Paginator::currentPageResolver(fn () => 9);
            \Illuminate\Auth\Notifications\ResetPassword::createUrlUsing(fn () => 'private');
            Log::channel('buffered')->withContext(['user' => 'private']);
            return $found + ['slow' => config('app.slow')];
        });
    }
}
