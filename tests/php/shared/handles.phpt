--TEST--
A handle keeps its identity in a value, and cannot be copied or form a cycle
--FILE--
<?php
require __DIR__ . "/attempt.inc";
use OxPHP\Shared\Channel;

$outer = new Channel(2);
$inner = new Channel(2);
$id = $inner->id();
$inner->send('kept');
$outer->send(['reply' => [$inner]]);
attempt(fn () => $inner->send([$outer]));
attempt(fn () => $outer->trySend($outer));
unset($inner);
$inner = $outer->recv()->value()['reply'][0];
attempt(fn () => [$inner->id() === $id, $inner == round_trip($inner), $inner == $outer, $inner->recv()->value()]);
attempt(fn () => $inner->send($outer)->isOk());

attempt(fn () => clone $outer);
attempt(fn () => serialize($outer));
attempt(fn () => unserialize('O:20:"OxPHP\Shared\Channel":0:{}'));
attempt(fn () => $outer->__construct(5));
attempt(fn () => $outer->extra = 1);
attempt(fn () => new Channel\RecvResult());
var_dump($outer);
--EXPECTF--
CycleException: Channel::send(): cycle would form: #%d → #%d (inserting into #%d)
CycleException: Channel::trySend(): cycle would form: #%d (inserting into #%d)
[true,true,false,"kept"]
true
SharedException: OxPHP\Shared\Channel cannot be cloned: %s
Exception: Serialization of 'OxPHP\Shared\Channel' is not allowed
Exception: Unserialization of 'OxPHP\Shared\Channel' is not allowed
SharedException: Channel::__construct(): the object is already constructed
Error: Cannot create dynamic property OxPHP\Shared\Channel::$extra
Error: Call to private OxPHP\Shared\Channel\RecvResult::__construct() from global scope
object(OxPHP\Shared\Channel)#%d (1) {
  ["id"]=>
  int(%d)
}
