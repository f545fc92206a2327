<?php

namespace App;

use Illuminate\Auth\GenericUser;
use Illuminate\Support\Facades\{Auth, Broadcast, Route};

class Provider extends \Illuminate\Support\ServiceProvider
{
    public function boot()
    {
        Auth::viaRequest('header', function ($request) {
            $name = $request->header('X-User');
            return new GenericUser(['id' => ['ann' => 1, 'bob' => 2][$name], 'name' => $name]);
        });
        Broadcast::routes(['middleware' => []]);
        Broadcast::channel('orders.{id}', fn ($user, $id) => $user->id === (int) $id);
        Broadcast::channel('room', fn ($user) => ['name' => $user->name]);
        Route::post('/ship', function () {
            broadcast(new Events\Shipped(request('item')))->toOthers();
        });
    }
}

namespace App\Events;

use Illuminate\Broadcasting\{Channel, InteractsWithSockets, PresenceChannel, PrivateChannel};

class Shipped implements \Illuminate\Contracts\Broadcasting\ShouldBroadcastNow
{
    use InteractsWithSockets;

    public function __construct(public string $item)
    {
    }

    public function broadcastOn()
    {
        return [new Channel('news'), new PrivateChannel('orders.1'), new PresenceChannel('room')];
    }
}
