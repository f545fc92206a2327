<?php

namespace App;

use Symfony\Component\DependencyInjection\Loader\Configurator\ContainerConfigurator;
use Symfony\Component\HttpFoundation\{BinaryFileResponse, JsonResponse, Request, StreamedResponse};
use Symfony\Component\Routing\Loader\Configurator\RoutingConfigurator;
use Symfony\Component\Security\Core\Authentication\Token\UsernamePasswordToken;
use Symfony\Component\Security\Core\User\InMemoryUser;

require_once 'Symfony/Bundle/FrameworkBundle/autoload.php';
require_once 'Symfony/Bundle/SecurityBundle/autoload.php';
if (\Symfony\Component\HttpKernel\Kernel::MAJOR_VERSION >= 6) {
    require_once 'Composer/InstalledVersions.php';
}

class Buffer
{
    public mixed $held = null;

    public function reset(): void
    {
        $this->held = null;
        require_once getenv('GATES_PHP');
        mark('reset');
    }
}

class Kernel extends \Symfony\Component\HttpKernel\Kernel
{
    use \Symfony\Bundle\FrameworkBundle\Kernel\MicroKernelTrait;

    public function registerBundles(): iterable
    {
        yield new \Symfony\Bundle\FrameworkBundle\FrameworkBundle();
        yield new \Symfony\Bundle\SecurityBundle\SecurityBundle();
    }

    public function getProjectDir(): string
    {
        return __DIR__;
    }

    protected function configureContainer(ContainerConfigurator $container): void
    {
        $container->extension('framework', [
            'secret' => 'test',
            'trusted_proxies' => 'REMOTE_ADDR',
            'trusted_headers' => ['x-forwarded-for'],
            'router' => ['utf8' => true],
            'session' => ['storage_factory_id' => 'session.storage.factory.native', 'handler_id' => 'session.handler.native_file'],
        ]);
        $user = ['password' => 'none', 'roles' => ['ROLE_USER']];
        $container->extension('security', [
            'providers' => ['users' => ['memory' => ['users' => ['ann' => $user, 'bob' => $user]]]],
            'firewalls' => ['main' => ['lazy' => true]],
        ] + (self::MAJOR_VERSION < 6 ? ['enable_authenticator_manager' => true] : []));
        $container->services()->alias('tokens', 'security.token_storage')->public();
        require_once 'Doctrine/DBAL/autoload.php';
        // As DoctrineBundle declares a connection.
        $container->parameters()->set('doctrine.connections', ['default' => 'database']);
        $container->services()->set('database', \Doctrine\DBAL\Connection::class)->public()
            ->factory([\Doctrine\DBAL\DriverManager::class, 'getConnection'])
            ->args([['driver' => 'pdo_sqlite', 'memory' => true]]);
        $container->services()->set('buffer', Buffer::class)->public()->tag('kernel.reset', ['method' => 'reset']);
    }

    protected function configureRoutes(RoutingConfigurator $routes): void
    {
        foreach (['json', 'login', 'me', 'upload', 'stream', 'file', 'dirty', 'fatal', 'env', 'state', 'form', 'mode', 'version', 'lock'] as $name) {
            $routes->add($name, "/$name")->controller("kernel::$name");
        }
    }

    public function json()
    {
        return new JsonResponse(['hello' => 'world']);
    }

    public function login(Request $request)
    {
        $user = new InMemoryUser($request->query->get('name', 'ann'), 'none', ['ROLE_USER']);
        $this->container->get('tokens')->setToken(new UsernamePasswordToken($user, 'main', $user->getRoles()));
        $request->getSession()->set('note', $user->getUserIdentifier());
        return new JsonResponse();
    }

    public function me(Request $request)
    {
        require_once getenv('GATES_PHP');
        $request->query->has('gate') && gate($request->query->get('gate'));
        return new JsonResponse([
            'user' => $this->container->get('tokens')->getToken()?->getUserIdentifier(),
            'note' => $request->getSession()->get('note'),
            'query' => $this->container->get('request_stack')->getMainRequest()->query->get('q'),
        ]);
    }

    public function upload(Request $request)
    {
        return new JsonResponse([md5_file($request->files->get('file')->move(sys_get_temp_dir(), 'moved'))]);
    }

    public function stream(Request $request)
    {
        return new StreamedResponse(function () use ($request) {
            echo 'one';
            flush();
            echo $request->query->get('q');
        });
    }

    public function file()
    {
        return new BinaryFileResponse(__FILE__, headers: ['Content-Type' => 'text/plain']);
    }

    public function fatal(Request $request)
    {
        match ($request->query->get('cause')) {
            'compile' => eval('class Twice { const A = 1, A = 2; }'),
            'memory' => array_map(fn () => str_repeat('x', 100_000), range(1, 10_000)),
        };
    }

    public function env()
    {
        return new JsonResponse([$_ENV['GREETING'], $_SERVER['GREETING']]);
    }

    public function form(Request $request)
    {
        return new JsonResponse($request->request->all());
    }

    public function lock(Request $request)
    {
        require_once getenv('LOCK_PHP');
        $buffer = $this->container->get('buffer');
        $found = [$buffer->held, $request->getMimeType('own')];
        $buffer->held = new Lock(__DIR__ . '/lock', true, function () use ($buffer, $request) {
            $buffer->held = 'private';
            $request->setFormat('own', 'text/own');
            file_put_contents(__DIR__ . '/destructed', 'x', FILE_APPEND);
        });
        return new JsonResponse([$buffer->held->wasFree, ...$found]);
    }

    public function mode()
    {
        $is = fn ($mode) => (bool) $this->container->getParameter("kernel.runtime_mode.$mode");
        return new JsonResponse([$is('web'), $is('worker')]);
    }

    public function version()
    {
        return new JsonResponse([self::VERSION, get_included_files()]);
    }

    /** Gives the state, and then changes it. */
    public function state(Request $request)
    {
        require_once 'Doctrine/DBAL/autoload.php';
        $database = $this->container->get('database');
        $found = [$request->getClientIp(), $database->getTransactionNestingLevel(), $request->getMimeType('own')];
        $database->beginTransaction();
        $database->beginTransaction();
        $request->setFormat('own', 'text/own');
        Request::setTrustedProxies([], 0);
        $this->container->get('buffer');
        return new JsonResponse($found);
    }

    public function dirty(Request $request)
    {
        $response = $this->login($request);
        return match ($request->query->get('end')) {
            'return' => $response,
            'exception' => throw new \RuntimeException('on purpose'),
            'error' => throw new \Error('on purpose'),
            'exit' => exit(),
        };
    }
}
