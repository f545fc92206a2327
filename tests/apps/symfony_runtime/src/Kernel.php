<?php

namespace App;

use Symfony\Component\DependencyInjection\Loader\Configurator\ContainerConfigurator;
use Symfony\Component\HttpFoundation\{JsonResponse, Request};
use Symfony\Component\Routing\Loader\Configurator\RoutingConfigurator;

class Kernel extends \Symfony\Component\HttpKernel\Kernel
{
    use \Symfony\Bundle\FrameworkBundle\Kernel\MicroKernelTrait;

    private int $served = 0;

    public function registerBundles(): iterable
    {
        yield new \Symfony\Bundle\FrameworkBundle\FrameworkBundle();
    }

    protected function configureContainer(ContainerConfigurator $container): void
    {
        $container->extension('framework', ['secret' => 'test', 'router' => ['utf8' => true]]);
        $container->parameters()->set('greeting', '%env(GREETING)%');
    }

    protected function configureRoutes(RoutingConfigurator $routes): void
    {
        foreach (['page', 'about', 'failure'] as $name) {
            $routes->add($name, "/$name")->controller("kernel::$name");
        }
    }

    public function page(Request $request)
    {
        return new JsonResponse([++$this->served, $request->query->get('q'), $this->container->getParameter('greeting')]);
    }

    public function about()
    {
        return new JsonResponse(['version' => self::MAJOR_VERSION . '.' . self::MINOR_VERSION, 'debug' => $this->debug]);
    }

    public function failure()
    {
        throw new \RuntimeException('on purpose');
    }
}
