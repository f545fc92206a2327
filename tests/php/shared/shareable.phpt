--TEST--
A user class cannot implement Shareable
--INI--
display_errors=1
--FILE--
<?php
var_dump(new OxPHP\Shared\Channel(1) instanceof OxPHP\Shared\Shareable);
interface Wider extends OxPHP\Shared\Shareable {}
class Mine implements Wider {}
--EXPECTF--
bool(true)
%AFatal error: Class Mine cannot implement OxPHP\Shared\Shareable, which is for built-in types in %a
--EXIT--
255
