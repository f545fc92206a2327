--TEST--
A wrong #[Async] signature is a compile error that says how to fix it
--FILE--
<?php
echo "never\n";
class Mailer {
    #[Troupe\Concurrent\Async]
    public function send() {}
}
?>
--EXIT--
255
--EXPECTF--
Fatal error: Mailer::send(): the method has no return type. Declare "void" for fire-and-forget, or "\Troupe\Concurrent\Future" and return CompletableFuture::completedFuture($value). in %s on line 5
