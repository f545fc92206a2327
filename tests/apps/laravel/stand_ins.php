<?php

// Debian has neither Livewire nor Socialite, and its Laravel is older than once() and query
// durations. These have the methods that the adapter calls, and keep their state in the same way.

namespace Livewire {
    class LivewireManager
    {
        public static array $assets = [];

        public function flushState()
        {
            self::$assets = [];
        }
    }
}

namespace Illuminate\Support {
    class Once
    {
        protected static ?self $instance = null;

        protected function __construct(public \WeakMap $values = new \WeakMap())
        {
        }

        public static function instance()
        {
            return self::$instance ??= new self();
        }

        public static function flush()
        {
            self::$instance = null;
        }
    }
}

namespace App {
    class Drivers
    {
        private array $made = [];

        public function driver($name)
        {
            $this->made[] = $name;
        }

        public function made()
        {
            return $this->made;
        }

        public function forgetDrivers()
        {
            $this->made = [];
        }
    }

    class TimedConnection extends \Illuminate\Database\SQLiteConnection
    {
        protected $duration = 0;
        protected $handlerHasRun = false;

        public function whenQueryingForLongerThan($threshold, $handler)
        {
            $this->listen(function () use ($threshold, $handler) {
                if (!$this->handlerHasRun && $this->duration > $threshold) {
                    $this->handlerHasRun = true;
                    $handler();
                }
            });
        }

        public function logQuery($query, $bindings, $time = null)
        {
            $this->duration += $time;
            parent::logQuery($query, $bindings, $time);
        }

        public function totalQueryDuration()
        {
            return $this->duration;
        }

        public function resetTotalQueryDuration()
        {
            $this->duration = 0;
        }

        public function allowQueryDurationHandlersToRunAgain()
        {
            $this->handlerHasRun = false;
        }
    }
}
