<?php

/** @generate-class-entries */

namespace Troupe\Internal;

/**
 * The Fiber that stands for the running request or task, even inside one that the application has
 * started. Null in a classic request, a script or a worker's boot, which run on no fiber.
 */
function own_fiber(): ?\Fiber
{
}

/** While the running request or task lives, the cycle collector destructs the object in no other. */
function claim(object $object): void
{
}

/** What the running request or task has claimed, and is not yet destructed. */
function claimed(): array
{
}

/** Ends a suspended Fiber as PHP does when it frees one: only its `finally` blocks run. */
function unwind_fiber(\Fiber $fiber): void
{
}
