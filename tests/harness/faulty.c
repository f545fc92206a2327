/* A PHP extension that really faults: fault("SIGSEGV"), and so on. */

#include <php.h>

#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>

static volatile int zero;
static pthread_mutex_t library_lock = PTHREAD_MUTEX_INITIALIZER;

static int recurse(volatile char *outer) {
  volatile char frame[512] = {outer[0]};
  return zero ? 0 : recurse(frame) + frame[1];
}

ZEND_BEGIN_ARG_INFO(fault_arguments, 0)
ZEND_ARG_INFO(0, how)
ZEND_END_ARG_INFO()

static PHP_FUNCTION(fault) {
  zend_string *how;
  if (zend_parse_parameters(ZEND_NUM_ARGS(), "S", &how) != SUCCESS)
    return;
  if (zend_string_equals_literal(how, "SIGSEGV"))
    *(volatile int *)(intptr_t)zero = 1;
  if (zend_string_equals_literal(how, "SIGBUS"))
    RETURN_LONG(*(volatile char *)mmap(NULL, 1, PROT_READ, MAP_SHARED, memfd_create("empty", 0), 0));
  /* These two differ between processors, and some divide by zero without a signal. */
  if (zend_string_equals_literal(how, "SIGILL"))
    raise(SIGILL);
  if (zend_string_equals_literal(how, "SIGFPE"))
    raise(SIGFPE);
  if (zend_string_equals_literal(how, "SIGABRT"))
    abort();
  if (zend_string_equals_literal(how, "overflow"))
    RETURN_LONG(recurse(""));
  /* The handler then faults too, as it looks for the script's line. */
  if (zend_string_equals_literal(how, "damage")) {
    EG(current_execute_data) = (zend_execute_data *)8;
    abort();
  }
  if (zend_string_equals_literal(how, "lock"))
    pthread_mutex_lock(&library_lock);
  while (zend_string_equals_literal(how, "spin") && !zero)
    ;
}

static const zend_function_entry functions[] = {PHP_FE(fault, fault_arguments) PHP_FE_END};

zend_module_entry faulty_module_entry = {
    STANDARD_MODULE_HEADER, "faulty", functions, NULL, NULL, NULL, NULL, NULL, "1", STANDARD_MODULE_PROPERTIES};

ZEND_GET_MODULE(faulty)
