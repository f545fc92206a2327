<?php

return function (Symfony\Component\Routing\Loader\Configurator\RoutingConfigurator $routes) {
    foreach (['welcome' => '/', 'hello' => '/hello/{name}', 'visits' => '/visits', 'about' => '/about'] as $name => $path) {
        $routes->add($name, $path)->controller([App\Controller\Pages::class, $name]);
    }
};
