--TEST--
An executor's name comes from register(), a container or a bean, and an unknown one throws
--FILE--
<?php
use Troupe\Concurrent\{Async, AsyncException, Bean, CompletableFuture, Configuration, Executors, Future};

#[Configuration]
class Pools {
    #[Bean(name: 'bean')] public function pool() { echo "built\n"; return Executors::newFixedExecutor(2); }
    #[Bean('text')] public static function text() { return 'no pool'; }
    #[Bean('twice')] public function one() {}
    #[Bean('twice')] public function two() {}
}
class Jobs {
    const POOL = 'bean';
    #[Async(self::POOL)] public function bean(): void {}
    #[Async(executor: 'registered')] public function registered(): void {}
    #[Async('contained')] public function contained(): void {}
    #[Async('missing')] public function missing(): void {}
    #[Async(3)] public function number(): void {}
}
Executors::register('registered', $registered = Executors::newFixedExecutor(1));
Executors::useContainer(new class {
    public function has($id) { return $id === 'contained'; }
    public function get($id) { return Executors::newFixedExecutor(5); }
});

$jobs = new Jobs();
foreach (['bean', 'registered', 'contained'] as $name) {
    for ($i = 0; $i < 3; $i++) {
        $jobs->$name();
    }
    echo $name, ' ', Executors::named($name)->activeCount(), '+', Executors::named($name)->queuedCount(), "\n";
}
Executors::register('registered', $registered);
foreach ([
    $jobs->missing(...), $jobs->number(...), fn () => Executors::named('text'), fn () => Executors::named('twice'),
    fn () => Executors::register('bean', $registered), fn () => Executors::useContainer($jobs),
    fn () => Troupe\Concurrent\Internal\run_async_body('x', []),
] as $wrong) {
    try {
        $wrong();
    } catch (AsyncException | Error $e) {
        echo $e->getMessage(), "\n";
    }
}
?>
--EXPECTF--
built
bean 2+1
registered 1+2
contained 3+0
Executor "missing": the name is unknown (known: "bean", "contained", "registered", "text", "twice"). Declare it %s
#[Troupe\Concurrent\Async] in Jobs: $executor must be of type ?string, int given
Executor "text": the name stands for string. Make it an ExecutorService.
Executor "twice": both Pools::one() and Pools::two() build it. Rename one.
Executor "bean": the name is taken. %s
Executors::useContainer(): the container needs PSR-11's has() and get()
Only an #[Async] method can call this function
