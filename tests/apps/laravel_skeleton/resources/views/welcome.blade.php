Welcome to {{ config('app.name') }} on Laravel
