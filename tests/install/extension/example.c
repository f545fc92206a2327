// The least that PHP will load. It does so only if the headers were those of its own build.
#include <php.h>

zend_module_entry example_module_entry = {
    STANDARD_MODULE_HEADER, "example", NULL, NULL, NULL, NULL, NULL, NULL, "1",
    STANDARD_MODULE_PROPERTIES};

ZEND_GET_MODULE(example)
