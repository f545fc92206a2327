--TEST--
No setting forbids a capacity of 1
--ENV--
SHARED_MAX_CHANNEL_BYTES=0
--FILE--
<?php
require __DIR__ . "/attempt.inc";
use OxPHP\Shared\Channel;

attempt(fn () => round_trip('fits'));
attempt(fn () => new Channel(2));
--EXPECT--
"fits"
CapacityException: Channel::__construct(): $capacity must be at most 1 (shared.max_channel_bytes)
