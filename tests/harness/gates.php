<?php

declare(strict_types=1);

/** Tells the test that the script has got here: see Daemon.reached(). */
function mark(string $name): void
{
    touch(getenv('GATES') . "/$name.reached");
}

/** Waits, suspended where that is possible, until the test calls Daemon.open(). */
function gate(string $name): void
{
    mark($name);
    while (!file_exists(getenv('GATES') . "/$name.open")) {
        oxphp_usleep(2000);
    }
}
