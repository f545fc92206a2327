--TEST--
A static #[Async] method runs on a thread executor, and one with $this is refused
--FILE--
<?php
use Troupe\Concurrent\{Async, AsyncException, CompletableFuture, Executors, Future};

class Sums {
    public static string $thread = 'another';

    #[Async('cpu')] public static function add(int $a, int $b): Future {
        return CompletableFuture::completedFuture($a + $b . ' on ' . self::$thread);
    }
    #[Async('cpu')] public function bound(): void {}
}
Sums::$thread = 'this one';
Executors::register('cpu', Executors::newThreadExecutor());
echo Sums::add(1, b: 2)->get(), "\n";
try {
    (new Sums())->bound();
} catch (AsyncException $e) {
    echo $e->getMessage();
}
?>
--EXPECT--
3 on another
Sums::bound(): $this cannot leave its thread. Make the method static, or name an executor of another type.
