--TEST--
Without the aliases, Winter's attribute is left to Winter
--ENV--
WINTER_ALIASES=false
--FILE--
<?php
class Mailer {
    #[Flytachi\Winter\Kernel\Concurrent\Async\Async] public function send() { echo "body\n"; }
}
(new Mailer())->send();
var_dump(class_exists(Flytachi\Winter\Kernel\Concurrent\Async\Async::class));
?>
--EXPECT--
body
bool(false)
