<?php

use Illuminate\Support\Facades\Route;

Route::get('/', fn () => view('welcome'));
Route::get('/hello/{name}', fn ($name) => "Hello, $name");
Route::get('/visits', fn () => (string) session()->increment('visits'));
Route::get('/about', fn () => [
    'version' => app()->version(),
    'adapter' => class_exists(Troupe\Adapters\Laravel::class, false),
    'link' => url('/hello/ann'),
]);
