<?php

namespace App;

/** Holds a file's lock for as long as it lives. */
class Lock
{
    public bool $wasFree;
    private $file;
    private ?self $cycle;

    public function __construct(string $path, bool $inCycle, private \Closure $atTheEnd)
    {
        $this->file = fopen($path, 'c');
        $this->wasFree = flock($this->file, LOCK_EX | LOCK_NB);
        $this->cycle = $inCycle ? $this : null;
    }

    public function __destruct()
    {
        ($this->atTheEnd)();
    }
}
