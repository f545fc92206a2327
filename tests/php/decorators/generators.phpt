--TEST--
A generator is decorated from its first step to its end
--FILE--
<?php
require __DIR__ . '/log.inc';

#[Log] function steps(bool $fails = false): Generator { yield 1; return $fails ? throw new Exception('body') : 5; }
#[Log('a', 'before')] function refused(): Generator { echo "body\n"; yield; }
#[Log] function holding(object $owner): Generator { yield; }

$steps = steps();
echo "made\n";
iterator_to_array($steps);
$steps = steps();
$steps->current();
$steps = null;
attempt(fn (): array => [...steps(true)]);
attempt(fn (): array => [...refused()]);

$owner = new stdClass();
$owner->steps = holding($owner);
$owner->steps->current();
$weak = WeakReference::create($owner);
$owner = null;
gc_collect_cycles();
gc_collect_cycles();
var_dump($weak->get());
--EXPECT--
made
> steps []
< 5
> steps []
< none
> steps [true]
< none
caught Exception: body
a> refused []
caught OxPHP\Decorator\RejectedException: before a
> holding [{"steps":{}}]
< none
NULL
