<?php

namespace App\Controller;

use Symfony\Bundle\FrameworkBundle\Controller\AbstractController;
use Symfony\Component\HttpFoundation\{Request, Response};
use Symfony\Component\Routing\Generator\UrlGeneratorInterface;

class Pages extends AbstractController
{
    public function welcome()
    {
        return new Response("Welcome to {$this->getParameter('app.name')} on Symfony\n");
    }

    public function hello(string $name)
    {
        return new Response("Hello, $name");
    }

    public function visits(Request $request)
    {
        $session = $request->getSession();
        $session->set('visits', $session->get('visits', 0) + 1);
        return new Response((string) $session->get('visits'));
    }

    public function about()
    {
        return $this->json([
            'version' => \App\Kernel::VERSION,
            'adapter' => class_exists(\Troupe\Adapters\Symfony::class, false),
            'link' => $this->generateUrl('hello', ['name' => 'ann'], UrlGeneratorInterface::ABSOLUTE_URL),
        ]);
    }
}
