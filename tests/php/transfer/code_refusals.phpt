--TEST--
What cannot cross threads is refused at dispatch, by name
--FILE--
<?php
require __DIR__ . '/code.inc';
$user = new stdClass();
$file = fopen('php://memory', 'r');
$loop = [1];
$loop[] = &$loop;
show(fn () => $user);
show(fn () => $file);
show(function () use ($loop) {});
show(fn () => 1, 1, [$user]);
show(fn () => 1, $file);
show(fn () => 1, list: $loop);
show(strlen(...), 'a');

class Page {
    public $title = 'home';
    function direct() { return fn () => $this->title; }
    function nested() { return fn () => array_map(fn () => $this->title, [1]); }
    function unused() { return fn () => 'fine'; }
}
$page = new Page();
show($page->direct());
show($page->nested());
show($page->unused(...));
show($page->unused());
--EXPECTF--
Cannot pass object values in use-vars to async closure: $user holds an object of class stdClass
Cannot pass resource values in use-vars to async closure: $file holds a resource
Cannot pass this value in use-vars to async closure: $loop holds a recursive array
oxphp_async(): argument 2 is a non-Shareable object; only OxPHP\Shared\* instances may cross thread boundary
oxphp_async(): argument 1 must not be a resource
oxphp_async(): argument $list holds a recursive array
oxphp_async(): the closure must be user-defined, and strlen() is built in or magic; %s
oxphp_async(): the closure uses $this, %s
oxphp_async(): the closure uses $this, %s
oxphp_async(): the closure uses $this, %s
"fine"
