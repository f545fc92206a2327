<?php

// Debian has neither Livewire nor Socialite. These have the methods that the adapter calls, and
// keep their state in the same way.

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
}
