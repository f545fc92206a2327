<?php

return function (Symfony\Component\DependencyInjection\Loader\Configurator\ContainerConfigurator $container) {
    $container->extension('framework', [
        'secret' => '%env(APP_SECRET)%',
        'router' => ['utf8' => true],
        'session' => ['storage_factory_id' => 'session.storage.factory.native', 'handler_id' => 'session.handler.native_file'],
    ]);
    $container->parameters()->set('app.name', '%env(APP_NAME)%');
    $container->services()->defaults()->autowire()->autoconfigure()->load('App\\Controller\\', '../src/Controller/');
};
