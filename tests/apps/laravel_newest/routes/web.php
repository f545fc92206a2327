<?php

namespace App;

use Illuminate\Support\{Number, Uri};
use Illuminate\Support\Facades\{Blade, Context, Http, Log, Route, Vite};

use function Illuminate\Support\defer;

function asker()
{
    return once(fn () => request('name'));
}

// Used at boot, these are harder to reset.
asker();
Context::add('boot', 'kept');
Vite::useBuildDirectory('build');
Http::globalOptions([]);
defer();
app()->instance('ghost', lazy(Basket::class, fn () => [request('name')], eager: ['currency' => 'EUR']));
app()->instance('proxy', proxy(Basket::class, fn () => new Basket(request('name'))));
app()->instance('used proxy', tap(proxy(Basket::class, fn () => new Basket()), fn ($basket) => $basket->user));

// Gives the state of what Laravel 11 and later added, and then changes it all.
Route::get('/recent', function () {
    $name = request('name');
    $found = [
        'once' => asker(),
        'lazy' => [app('ghost')->currency, app('ghost')->user, app('proxy')->user, app('used proxy')->user],
        'context' => [Context::all(), Context::allHidden(), Log::sharedContext()],
        'vite' => [Vite::cspNonce(), Vite::preloadedAssets()],
        'http' => Http::getGlobalMiddleware(),
        'number' => [Number::defaultLocale(), Number::defaultCurrency()],
        'uri' => (string) Uri::to('/a'),
        'blade' => trim(Blade::render('@once {{ $name }} @endonce', ['name' => $name])),
        'encoded' => (new \Illuminate\Support\EncodedHtmlString('<'))->toHtml(),
    ];
    app('used proxy')->user = $name;
    Context::add('user', $name);
    Context::addHidden('token', $name);
    Log::shareContext(['user' => $name]);
    Vite::useCspNonce($name);
    Vite::__invoke('app.js');
    Http::globalRequestMiddleware(fn ($request) => $request->withHeader('Authorization', $name));
    Number::useLocale('fr');
    Number::useCurrency('CHF');
    \Illuminate\Support\EncodedHtmlString::encodeUsing(fn () => $name);
    defer(fn () => file_put_contents(base_path('deferred'), "$name:" . request('name') . ' ', FILE_APPEND));
    file_put_contents(base_path('found'), json_encode($found));
    match (request('end')) {
        'return' => null,
        'exception' => throw new \RuntimeException('on purpose'),
        'error' => throw new \Error('on purpose'),
        'exit' => exit(),
    };
});
