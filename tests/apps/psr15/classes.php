<?php

namespace App;

use GuzzleHttp\Psr7\FnStream;
use Psr\Http\Message\{ResponseFactoryInterface, ResponseInterface, ServerRequestInterface, StreamFactoryInterface};

class Tally
{
    public int $count = 0;
}

class Handler implements \Psr\Http\Server\RequestHandlerInterface
{
    private ?string $user = null;
    private ?Lock $lock = null;
    private Tally $tally;
    private \Closure $route;
    private \SplQueue $pipeline;

    public function __construct(private ResponseFactoryInterface $responses, private StreamFactoryInterface $streams)
    {
        $this->tally = new Tally();
        $captured = new Tally();
        $this->route = static fn () => $captured->count++;
        $this->pipeline = new \SplQueue();
        $this->pipeline[] = new Tally();
    }

    public function handle(ServerRequestInterface $request): ResponseInterface
    {
        $query = $request->getQueryParams();
        return match ($request->getUri()->getPath()) {
            '/upload' => $this->json($this->describeUploads($request->getUploadedFiles())),
            '/status' => $this->status((int) $query['code'], $query['reason'] ?? ''),
            '/cookies' => $this->cookies(),
            '/file' => $this->body($this->streams->createStreamFromFile($query['path'])),
            '/pipe' => $this->body($this->streams->createStreamFromResource(popen("cat {$query['path']}", 'r'))),
            '/prefix' => $this->body($this->streams->createStream('0123456789'))->withHeader('Content-Length', '4'),
            '/callback' => $this->callback(),
            '/events' => $this->events(),
            '/slow' => $this->slow($request),
            '/broken' => $this->broken((int) $query['after']),
            '/lock' => $this->lock($query),
            '/user' => $this->user($query),
            default => $this->describe($request),
        };
    }

    private function describe($request)
    {
        return $this->json([
            'method' => $request->getMethod(),
            'uri' => (string) $request->getUri(),
            'protocol' => $request->getProtocolVersion(),
            'headers' => array_change_key_case($request->getHeaders()),
            'cookies' => $request->getCookieParams(),
            'query' => $request->getQueryParams(),
            'parsed' => $request->getParsedBody(),
            'body' => (string) $request->getBody(),
            'client' => $request->getServerParams()['REMOTE_ADDR'],
            'greeting' => $request->getServerParams()['GREETING'] ?? null,
        ]);
    }

    private function json($value)
    {
        // This leaves the stream at its end.
        $response = $this->responses->createResponse()->withHeader('Content-Type', 'application/json');
        $response->getBody()->write(json_encode($value));
        return $response;
    }

    private function body($stream)
    {
        return $this->responses->createResponse()->withBody($stream);
    }

    private function describeUploads($upload)
    {
        if (is_array($upload)) {
            return array_map($this->describeUploads(...), $upload);
        }
        if ($upload->getError()) {
            return $upload->getError();
        }
        $upload->moveTo($moved = sys_get_temp_dir() . '/' . uniqid('moved'));
        return [$upload->getClientFilename(), $upload->getClientMediaType(), $upload->getSize(), file_get_contents($moved)];
    }

    private function status($code, $reason)
    {
        return $this->json('text')->withStatus($code, $reason)
            ->withHeader('Location', '/elsewhere')
            ->withHeader('WWW-Authenticate', 'Bearer');
    }

    private function cookies()
    {
        setcookie('native', '0');
        header('Link: </replaced>');
        return $this->json(null)->withHeader('set-cookie', ['a=1', 'b=2'])->withHeader('Link', ['</a>', '</b>']);
    }

    /** As Diactoros's CallbackStream, it prints when it is made a string. */
    private function callback()
    {
        $print = function () {
            echo 'printed, ';
            return 'returned';
        };
        $no = fn () => false;
        return $this->body(new FnStream(['isReadable' => $no, 'isSeekable' => $no, '__toString' => $print]))->withStatus(201);
    }

    private function events()
    {
        $response = $this->body(new \Slim\Psr7\NonBufferedBody())->withHeader('Content-Type', 'text/event-stream');
        $response->getBody()->write('one');
        gate('event');
        $response->getBody()->write('two');
        return $response;
    }

    /** It waits before it reads the request, and again between the head and the body. */
    private function slow($request)
    {
        $name = $request->getQueryParams()['name'];
        gate($name);
        $response = $this->describe($request)->withHeader('Set-Cookie', "name=$name");
        $body = $response->getBody();
        $read = function ($length) use ($body, $name) {
            gate("$name-body");
            return $body->read($length);
        };
        return $response->withBody(FnStream::decorate($body, ['read' => $read, 'getSize' => fn () => null]));
    }

    private function broken($reads)
    {
        $read = function () use (&$reads) {
            return $reads-- > 0 ? 'part' : throw new \RuntimeException('the disk is gone');
        };
        $stream = FnStream::decorate($this->streams->createStream('whole'), ['read' => $read, 'eof' => fn () => false]);
        return $this->body($stream)->withHeader('Cache-Control', 'max-age=60');
    }

    private function lock($query)
    {
        require_once getenv('LOCK_PHP');
        $this->lock = new Lock($query['path'], $query['in'] === 'cycle', fn () => $this->user = 'private');
        return $this->json([$this->lock->wasFree, $this->user]);
    }

    /** Gives what the last request left, and then changes it. */
    private function user($query)
    {
        $found = $this->json([$this->user, $this->tally->count++, ($this->route)(), $this->pipeline[0]->count++]);
        $this->user = $query['name'] ?? null;
        isset($query['gate']) && gate($query['gate']);
        return match ($query['end'] ?? 'return') {
            'return' => $found,
            'exception' => throw new \InvalidArgumentException('on purpose'),
            'exit' => exit(),
            'fatal' => str_repeat('x', 1 << 30),
        };
    }
}
