--TEST--
The exceptions have their documented parents
--FILE--
<?php
foreach ([
    'Shared', 'StaleHandle', 'Type', 'Cycle', 'Capacity', 'ValueTooLarge', 'Closed', 'Poisoned',
    'Uninitialized', 'InvalidOrdering', 'CorruptedMutex', 'OperationTimeout', 'Contention', 'Deadlock',
] as $name) {
    echo $name, ' < ', get_parent_class("OxPHP\\Shared\\{$name}Exception"), "\n";
}
--EXPECT--
Shared < Exception
StaleHandle < OxPHP\Shared\SharedException
Type < OxPHP\Shared\SharedException
Cycle < OxPHP\Shared\TypeException
Capacity < OxPHP\Shared\SharedException
ValueTooLarge < OxPHP\Shared\SharedException
Closed < OxPHP\Shared\SharedException
Poisoned < OxPHP\Shared\SharedException
Uninitialized < OxPHP\Shared\SharedException
InvalidOrdering < OxPHP\Shared\SharedException
CorruptedMutex < OxPHP\Shared\SharedException
OperationTimeout < OxPHP\Async\AsyncException
Contention < OxPHP\Async\AsyncException
Deadlock < OxPHP\Async\AsyncException
