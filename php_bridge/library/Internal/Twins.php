<?php

declare(strict_types=1);

namespace Troupe\Internal;

/** Makes the twins of one shared object (see OwnClients), and keeps idle ones for their connections. */
final class Twins
{
    private const MOST_IDLE = 16;

    /**
     * The properties that are empty in an idle one: its transfers, and the marks of a call that
     * exit() has cut short. AMPHP's pool is not here, since it ends with its event loop.
     */
    private const WORK = [
        'GuzzleHttp\Handler\CurlMultiHandler' => [
            'handles', 'multiExecDepth', 'messageProcessingDepth', 'finishingDeferredWork',
        ],
        'Symfony\Component\HttpClient\Internal\CurlClientState' => ['openHandles', 'performing'],
        'Symfony\Component\HttpClient\Internal\NativeClientState' => ['openHandles'],
    ];

    /** The public properties that Symfony sets after the constructor. */
    private const SETTINGS = ['logger', 'maxHostConnections'];

    /** @var list<object> */
    private array $idle = [];

    /**
     * @param class-string $class
     * @param list<mixed> $arguments
     */
    public function __construct(private readonly string $class, private readonly array $arguments)
    {
    }

    public static function copySettings(object $shared, object $twin): void
    {
        foreach (self::SETTINGS as $name) {
            if (isset($shared->$name)) {
                $twin->$name = $shared->$name;
            }
        }
    }

    public function lend(): object
    {
        if ($this->idle !== []) {
            return array_pop($this->idle);
        }
        // The constructor may be private.
        $class = new \ReflectionClass($this->class);
        $twin = $class->newInstanceWithoutConstructor();
        $class->getConstructor()->invokeArgs($twin, $this->arguments);
        return $twin;
    }

    /** False if it has work left, which its next user must not meet. */
    public function takeBack(object $twin): bool
    {
        if (!$this->isIdle($twin)) {
            return false;
        }
        if (count($this->idle) < self::MOST_IDLE) {
            $this->idle[] = $twin;
        }
        return true;
    }

    private function isIdle(object $twin): bool
    {
        $isEmpty = fn (string $name): bool => empty($this->$name);
        return isset(self::WORK[$this->class]) && array_all(self::WORK[$this->class], $isEmpty->bindTo($twin, $twin));
    }
}
