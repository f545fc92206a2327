<?php

namespace App;

use Symfony\Component\DependencyInjection\Loader\Configurator\ContainerConfigurator;
use Symfony\Component\HttpFoundation\{JsonResponse, Request};
use Symfony\Component\Messenger\Event\WorkerMessageReceivedEvent;
use Symfony\Component\Messenger\Handler\{Acknowledger, BatchHandlerInterface, BatchHandlerTrait};
use Symfony\Component\Messenger\Transport\Serialization\{PhpSerializer, SerializerInterface};
use Symfony\Component\Routing\Loader\Configurator\RoutingConfigurator;

use function Symfony\Component\DependencyInjection\Loader\Configurator\service;

require_once 'Symfony/Bundle/FrameworkBundle/autoload.php';
require_once 'Symfony/Component/Console/autoload.php';
require_once 'Symfony/Component/Dotenv/autoload.php';
require_once 'Symfony/Component/Messenger/autoload.php';
require_once 'Doctrine/DBAL/autoload.php';
require_once getenv('ADAPTERS') . '/autoload.php';
if (\Symfony\Component\HttpKernel\Kernel::MAJOR_VERSION >= 6) {
    require_once 'Composer/InstalledVersions.php';
}

(new \Symfony\Component\Dotenv\Dotenv())->load(__DIR__ . '/.env');

function note(string $name, mixed $value = null): void
{
    file_put_contents(__DIR__ . '/notes', json_encode([$name, $value, microtime(true)]) . "\n", FILE_APPEND);
}

/** Its handler notes each attempt, and then runs the code. */
class Scripted
{
    public function __construct(public string $name, public string $code = '')
    {
    }
}

class Handler
{
    public array $state = [];

    public function __construct(public string $greeting, public \Doctrine\DBAL\Connection $database)
    {
    }

    public function __invoke(Scripted $message)
    {
        note($message->name);
        eval("namespace App; $message->code;");
    }

    public function screen($event)
    {
        $event->shouldHandle(($event->getEnvelope()->getMessage()->name ?? '') !== 'held');
    }

    public function greet()
    {
        note('plain', $this->greeting);
    }

    public function reset()
    {
        $this->state = [];
    }
}

class Batched
{
}

class BatchHandler implements BatchHandlerInterface
{
    use BatchHandlerTrait;

    public function __invoke(Batched $message, ?Acknowledger $ack = null)
    {
        return $this->handle($message, $ack);
    }

    private function process(array $jobs): void
    {
        note('batch', count($jobs));
        array_map(fn ($job) => $job[1]->ack(), $jobs);
    }
}

/** Unlike PHP's serializer, it needs the headers. */
class HeaderSerializer implements SerializerInterface
{
    public function encode($envelope): array
    {
        return ['body' => "\xff\0", 'headers' => (new PhpSerializer())->encode($envelope)];
    }

    public function decode(array $encoded): \Symfony\Component\Messenger\Envelope
    {
        return (new PhpSerializer())->decode($encoded['body'] === "\xff\0" ? $encoded['headers'] : []);
    }
}

class Kernel extends \Symfony\Component\HttpKernel\Kernel
{
    use \Symfony\Bundle\FrameworkBundle\Kernel\MicroKernelTrait;

    public function registerBundles(): iterable
    {
        yield new \Symfony\Bundle\FrameworkBundle\FrameworkBundle();
        yield new \Troupe\Adapters\Messenger\TroupeBundle();
    }

    public function getProjectDir(): string
    {
        return __DIR__;
    }

    protected function configureContainer(ContainerConfigurator $container): void
    {
        $retries = fn ($count) => ['retry_strategy' => ['max_retries' => $count, 'delay' => 100] + (self::MAJOR_VERSION >= 7 ? ['jitter' => 0] : [])];
        $container->extension('framework', [
            'secret' => 'test',
            'router' => ['utf8' => true],
            'messenger' => [
                'failure_transport' => 'failed',
                'transports' => [
                    'async' => ['dsn' => 'troupe://default'] + $retries(2),
                    'brief' => ['dsn' => 'troupe://brief', 'serializer' => HeaderSerializer::class] + $retries(1),
                    'manual' => 'troupe://manual',
                    'undeclared' => 'troupe://undeclared',
                    'failed' => ['dsn' => 'troupe://failed'] + $retries(3),
                ],
                'routing' => [Scripted::class => 'async', Batched::class => 'async'],
            ] + (self::MAJOR_VERSION < 6 ? ['reset_on_message' => true] : []),
        ]);
        $container->parameters()->set('doctrine.connections', ['default' => 'database']);
        $services = $container->services();
        $services->set('database', \Doctrine\DBAL\Connection::class)->public()
            ->factory([\Doctrine\DBAL\DriverManager::class, 'getConnection'])
            ->args([['driver' => 'pdo_sqlite', 'memory' => true]]);
        $services->set(Handler::class)->public()->args(['%env(GREETING)%', service('database')])
            ->tag('messenger.message_handler')->tag('kernel.reset', ['method' => 'reset'])
            ->tag('kernel.event_listener', ['event' => WorkerMessageReceivedEvent::class, 'method' => 'screen']);
        $services->set(BatchHandler::class)->tag('messenger.message_handler');
        $services->set(HeaderSerializer::class);
        $services->alias('bus', 'messenger.default_bus')->public();
        $services->alias('transports', 'messenger.receiver_locator')->public();
    }

    protected function configureRoutes(RoutingConfigurator $routes): void
    {
        $routes->add('evaluate', '/')->controller('kernel::evaluate');
    }

    public function evaluate(Request $request)
    {
        [$bus, $transport] = [$this->container->get('bus'), $this->container->get('transports')->get(...)];
        $imports = 'namespace App; use Symfony\Component\Messenger\{Envelope, Exception, Stamp};';
        return new JsonResponse([eval("$imports {$request->getContent()};")]);
    }
}
