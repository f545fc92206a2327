<?php

declare(strict_types=1);

namespace Troupe\WebSocket;

use Troupe\Concurrent\ExecutorService;
use Troupe\Concurrent\Executors;
use Troupe\Services\Process;
use Troupe\WebSocket\Internal\Door;
use Troupe\WebSocket\Internal\Line;

use function Troupe\Services\Internal\nudge;
use function Troupe\Services\Internal\wait;

/**
 * A service that has all the WebSockets of one path, in one object on one thread. Each client has a
 * fiber, on which its hooks are called in order.
 *
 * @winter WebSocket\WebSocket
 */
abstract class WebSocket extends Process
{
    private const YEAR = 365 * 86400.0;
    private const INTERNAL_ERROR = 1011;

    /** Null is every path that no other class has. */
    protected ?string $path = null;

    /** Seconds of silence before a ping, and then for its answer. 0 sends none. */
    protected float $heartbeat = 30.0;

    /** Clients past it get 503. 0 is no limit. */
    protected int $maxConnections = 0;

    /** A longer message closes its connection with 1009. */
    protected int $maxFrameSize = 1048576;

    /** Beside the site's own. `*` is any, and null is `websockets.origins`. */
    protected ?array $allowedOrigins = null;

    /** `Server`, in the answer that accepts a client. */
    protected ?string $serverHeader = null;

    /** @var array<int, Connection> */
    private array $connections = [];

    /** Those in their handshake count too, and those in `onClose()`. */
    private int $clients = 0;

    /** Null until it stops. */
    private ?int $stopCode = null;

    final public function run(): void
    {
        $this->checkProperties();
        $this->stopCode = null;
        $door = new Door($this->path);
        try {
            $this->onStart();
            $fibers = Executors::newCoroutineExecutor();
            $admission = $fibers->submit($this->admitAll(...), $door, $fibers);
            while ($this->isRunning() && !$admission->isDone() && !$door->hasFailed()) {
                wait(INF);
            }
        } finally {
            $this->stopCode = $door->close();
            foreach ($this->connections as $connection) {
                $connection->close($this->stopCode);
            }
        }
        while ($this->clients > 0) {
            wait(INF);
        }
        $admission->get();
        if ($door->hasFailed()) {
            throw new \Error(static::class . ' has had a fatal error');
        }
    }

    /** Clients that come meanwhile wait for it. */
    protected function onStart(): void
    {
    }

    /** False refuses the client with 403, and an exception with 500. */
    protected function onHandshake(Connection $conn, HttpRequest $request): bool
    {
        return true;
    }

    protected function onOpen(Connection $conn): void
    {
    }

    abstract protected function onMessage(Connection $conn, Frame $frame): void;

    /** Called once for each client that `onOpen()` was called for. */
    protected function onClose(Connection $conn, int $code, string $reason): void
    {
    }

    /** For what `onOpen()`, `onMessage()` and `onClose()` throw. It closes nothing. */
    protected function onError(Connection $conn, \Throwable $e): void
    {
        $this->report($conn, 'a hook', $e);
    }

    /** Gives the number of clients that it was sent to. */
    final protected function broadcast(string $data, ?Connection $except = null): int
    {
        $sent = 0;
        foreach ($this->connections as $connection) {
            $sent += (int) ($connection !== $except && $connection->send($data));
        }
        return $sent;
    }

    /** @return array<int, Connection> by id */
    final protected function connections(): array
    {
        return $this->connections;
    }

    final protected function connection(int $id): ?Connection
    {
        return $this->connections[$id] ?? null;
    }

    final protected function count(): int
    {
        return count($this->connections);
    }

    private function checkProperties(): void
    {
        $origins = $this->allowedOrigins ?? [];
        $problem = match (true) {
            !str_starts_with($this->path ?? '/', '/') => '$path must start with a slash',
            !($this->heartbeat >= 0) => '$heartbeat must not be below 0',
            $this->maxFrameSize < 1 => '$maxFrameSize must be above 0',
            array_filter($origins, is_string(...)) !== $origins => '$allowedOrigins must have only strings',
            strpbrk($this->serverHeader ?? '', "\r\n\0") !== false => '$serverHeader must be one line',
            default => null,
        };
        if ($problem !== null) {
            throw new \ValueError(static::class . "::$problem");
        }
    }

    private function admitAll(Door $door, ExecutorService $fibers): void
    {
        try {
            while (($caller = $door->next($this->allowedOrigins)) !== null) {
                if ($this->maxConnections > 0 && $this->clients >= $this->maxConnections) {
                    $door->refuse($caller['id'], 503);
                } else {
                    $this->admit($door, $fibers, $caller);
                }
            }
        } finally {
            nudge();
        }
    }

    private function admit(Door $door, ExecutorService $fibers, array $caller): void
    {
        ['id' => $id, 'address' => $ip, 'port' => $port] = $caller;
        $request = new HttpRequest($caller['method'], $caller['uri'], $caller['headers'], $ip, $caller['secure']);
        $line = new Line();
        $connection = new Connection($id, str_contains($ip, ':') ? "[$ip]:$port" : "$ip:$port", $request, $line);
        ++$this->clients;
        // exit() and a fatal error skip `finally`, so the end has a fiber of its own.
        $fibers->submit($this->serve(...), $door, $connection, $line)->whenComplete(
            function (mixed $value, ?\Throwable $thrown) use ($door, $fibers, $connection, $line): void {
                if ($thrown !== null) {
                    $this->report($connection, $line->socket === null ? 'onHandshake()' : 'a hook', $thrown);
                    $door->refuse($connection->id, 500);
                    $connection->close(self::INTERNAL_ERROR);
                }
                $fibers->submit($this->dismiss(...), $connection, $line)->whenComplete($this->onClientEnd(...));
            },
        );
    }

    private function serve(Door $door, Connection $connection, Line $line): void
    {
        if (!$this->onHandshake($connection, $connection->request()) || $line->wasClosedEarly) {
            $door->refuse($connection->id, 403);
            return;
        }
        $socket = $line->socket = $door->accept(
            $connection->id,
            $this->maxFrameSize,
            min($this->heartbeat ?: self::YEAR, self::YEAR),
            $this->serverHeader === null ? [] : ["Server: $this->serverHeader"],
        );
        if ($socket === null) {
            return;
        }
        $this->connections[$connection->id] = $connection;
        if ($this->stopCode !== null) {
            $socket->close($this->stopCode);
        }
        $this->call($this->onOpen(...), $connection);
        while (($data = $socket->receive()) !== null) {
            $this->call($this->onMessage(...), $connection, new Frame($data, $socket->wasBinary()));
        }
    }

    private function dismiss(Connection $connection, Line $line): void
    {
        unset($this->connections[$connection->id]);
        if ($line->socket !== null) {
            $this->call($this->onClose(...), $connection, $line->socket->closeCode(), $line->socket->closeReason());
        }
    }

    private function onClientEnd(mixed $value, ?\Throwable $thrown): void
    {
        --$this->clients;
        nudge();
        if ($thrown !== null) {
            $this->logger->error('onClose() failed', ['exception' => $thrown]);
        }
    }

    private function call(\Closure $hook, Connection $connection, mixed ...$arguments): void
    {
        try {
            $hook($connection, ...$arguments);
        } catch (\Throwable $thrown) {
            try {
                $this->onError($connection, $thrown);
            } catch (\Throwable $again) {
                $this->report($connection, 'onError()', $again);
            }
        }
    }

    private function report(Connection $connection, string $what, \Throwable $thrown): void
    {
        $this->logger->error("$what failed for the client $connection->id", ['exception' => $thrown]);
    }
}
