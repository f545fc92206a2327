<?php

/** @generate-class-entries */

namespace OxPHP\Shared;

/** A handle on an object that every thread can use. Only Troupe's own classes implement it. */
interface Shareable
{
}

class SharedException extends \Exception
{
}

/** What the handle referred to is gone. */
class StaleHandleException extends SharedException
{
}

/** An argument is of the wrong type or out of range, or a value cannot be shared. */
class TypeException extends SharedException
{
}

/** The write would make a Shared object hold itself. */
class CycleException extends TypeException
{
}

/** A limit on objects, memory or capacity would be passed. */
class CapacityException extends SharedException
{
}

/** One value is larger than `shared.max_value_bytes`. */
class ValueTooLargeException extends SharedException
{
}

class ClosedException extends SharedException
{
}

class PoisonedException extends SharedException
{
}

class UninitializedException extends SharedException
{
}

class InvalidOrderingException extends SharedException
{
}

class CorruptedMutexException extends SharedException
{
}

class OperationTimeoutException extends \OxPHP\Async\AsyncException
{
}

class ContentionException extends \OxPHP\Async\AsyncException
{
}

class DeadlockException extends \OxPHP\Async\AsyncException
{
}
