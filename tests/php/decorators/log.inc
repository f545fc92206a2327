<?php

use OxPHP\Decorator\{AttributeInterface, Context, RejectedException};

#[Attribute(Attribute::TARGET_ALL | Attribute::IS_REPEATABLE)]
final class Log implements AttributeInterface
{
    public function __construct(private string $tag = '', private string $fails = '')
    {
    }

    public function before(Context $ctx): void
    {
        $target = preg_replace('/\{closure.*/', '{closure}', $ctx->target);
        echo "$this->tag> $target ", json_encode($ctx->getParams()), "\n";
        if ($this->fails === 'before') {
            throw new RejectedException("before $this->tag");
        }
    }

    public function after(Context $ctx): void
    {
        echo "$this->tag< ", $ctx->hasResult() ? json_encode($ctx->getResult()) : 'none', "\n";
        if ($this->fails === 'after') {
            throw new LogicException("after $this->tag");
        }
        if ($this->fails === 'exit') {
            exit(3);
        }
    }
}

#[Attribute]
final class Quiet implements AttributeInterface
{
    public static array $results = [];

    public function before(Context $ctx): void
    {
    }

    public function after(Context $ctx): void
    {
        self::$results[] = $ctx->getResult();
    }
}

function attempt(callable $call): void
{
    try {
        $call();
    } catch (Throwable $thrown) {
        for (; $thrown; $thrown = $thrown->getPrevious()) {
            echo 'caught ', $thrown::class, ': ', $thrown->getMessage(), "\n";
        }
    }
}

oxphp_register_decorator(Log::class);
oxphp_register_decorator(Quiet::class);
