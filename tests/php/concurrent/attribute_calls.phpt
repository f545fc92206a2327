--TEST--
An #[Async] call returns at once, and the method is otherwise like any other
--FILE--
<?php
namespace App;

use Troupe\Concurrent\{Async as Later, CompletableFuture as Done, ExecutionException, Executors, Future};

trait Greets {
    #[Later] public function greet(): Future { return Done::completedFuture(static::class); }
}
class Base {
    #[Later] public function chain(): Future { return Done::completedFuture(__METHOD__); }
    #[Later] public static function scope(): Future { return Done::completedFuture(static::class); }
}
final class Service extends Base {
    use Greets { greet as hello; }

    public function start(): void { $this->hidden('body'); $GLOBALS['order'][] = 'returned'; }
    #[Later] private function hidden(string $word): void { $GLOBALS['order'][] = $word; }
    #[Later] public function chain(): Future { return Done::completedFuture(parent::chain()->get() . ' too'); }
    #[Later] public function arguments(int $a, int $b = 2, int $c = 3, ...$rest): Future {
        return Done::completedFuture(json_encode(get_defined_vars()));
    }
    #[Later] public function count(int $step): Future {
        static $total = 0;
        return Done::completedFuture($total += $step);
    }
    #[Later] public function down(int $n): Future { return $n ? $this->down($n - 1) : Done::completedFuture('bottom'); }
    #[Later] public function throws(): Future { throw new \DomainException('thrown'); }
    #[Later] public function fails(): Future { return Done::failedFuture(new \DomainException('returned')); }
}
enum Suit {
    case Hearts;
    #[Later] public function label(): Future { return Done::completedFuture($this->name); }
}

$service = new Service();
$service->start();
Executors::common()->awaitTermination();
echo implode("\n", $order), "\n";
foreach ([
    $service->greet(), $service->hello(), $service->chain(), Service::scope(), Suit::Hearts->label(),
    $service->arguments(1, c: 9, task: 'x'), $service->arguments(1, 2, 3, 4, 5), $service->down(3),
    $service->arguments(...)(7), (new \ReflectionMethod($service, 'arguments'))->invoke($service, 8),
] as $future) {
    echo $future->get(), "\n";
}
for ($i = 1; $i <= 200; $i++) {
    $last = $service->count($i);
}
echo $last->get(), "\n";
foreach (['throws', 'fails'] as $method) {
    try {
        $service->$method()->get();
    } catch (ExecutionException $e) {
        echo $e->getMessage(), ' on ', $e->getPrevious()->getLine(), "\n";
    }
}
$method = new \ReflectionMethod($service, 'count');
echo json_encode([$method->getStartLine(), $method->getStaticVariables(), $method->getAttributes()[0]->newInstance()]);
?>
--EXPECT--
returned
body
App\Service
App\Service
App\Base::chain too
App\Service
Hearts
{"a":1,"b":2,"c":9,"rest":{"task":"x"}}
{"a":1,"b":2,"c":3,"rest":[4,5]}
bottom
{"a":7,"b":2,"c":3,"rest":[]}
{"a":8,"b":2,"c":3,"rest":[]}
20100
DomainException: thrown on 27
DomainException: returned on 28
[22,{"total":20100},{"executor":null,"queue":null}]
