PHP_ARG_ENABLE([example], [whether to build the example], [--enable-example])
PHP_NEW_EXTENSION([example], [example.c], [$ext_shared])
