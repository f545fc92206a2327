<?php

namespace App;

use Illuminate\Http\Request;
use Illuminate\Support\Facades\{Auth, Cookie, DB, Route, View};

require_once getenv('GATES_PHP');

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
        Route::post('/upload', fn (Request $request) => [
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
        Route::get('/task', fn () => oxphp_async_await(oxphp_async(
            static fn (int $id) => [User::findOrFail($id)->name, date_default_timezone_get()],
            (int) request('id'),
        )));
    }
}
