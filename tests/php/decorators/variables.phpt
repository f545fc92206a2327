--TEST--
A decorated function has only its own variables
--FILE--
<?php
require __DIR__ . '/log.inc';

#[Log] function listed(int $a): array { extract(['b' => 2]); return [get_defined_vars(), compact('a', 'b')]; }
#[Log] function rendered(int $a): array { return require __DIR__ . '/template.inc'; }
#[Log] function cleared(string $name): string { $$name = null; return str_repeat('x', 3); }

listed(1);
$kept = rendered(1);
(#[Log] fn (int $a): array => get_defined_vars())(1);
cleared('troupe decoration');
--EXPECT--
> listed [1]
< [{"a":1,"b":2},{"a":1,"b":2}]
> rendered [1]
< {"a":1}
> {closure} [1]
< {"a":1}
> cleared ["troupe decoration"]
< none
