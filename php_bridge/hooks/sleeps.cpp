// PHP's four sleeps. Arguments that are out of range go to PHP, which has the words for them.

#include "php_bridge/engine/boundary.hpp"
#include "php_bridge/engine/waiting.hpp"
#include "php_bridge/hooks/categories.hpp"
#include "php_bridge/hooks/hooks.hpp"

namespace troupe::php {
namespace {

using seconds = std::chrono::duration<double>;

zif_handler php_sleep, php_usleep, php_time_nanosleep, php_time_sleep_until;

/// False if the sleep is left to PHP.
bool suspend_for(seconds span) {
  if (span < 0s || !is_hooked(hook::sleep))
    return false;
  native([&] {
    this_coroutine().sleep_until(deadline_after(span));
    check_interruption();
  });
  return true;
}

ZEND_NAMED_FUNCTION(hooked_sleep) {
  zend_long whole = 0;
  if (zend_parse_parameters(ZEND_NUM_ARGS(), "l", &whole) != SUCCESS)
    return;
  if (!suspend_for(std::chrono::seconds{whole}))
    return php_sleep(INTERNAL_FUNCTION_PARAM_PASSTHRU);
  RETURN_LONG(0);
}

ZEND_NAMED_FUNCTION(hooked_usleep) {
  zend_long micro = 0;
  if (zend_parse_parameters(ZEND_NUM_ARGS(), "l", &micro) == SUCCESS &&
      !suspend_for(std::chrono::microseconds{micro}))
    php_usleep(INTERNAL_FUNCTION_PARAM_PASSTHRU);
}

ZEND_NAMED_FUNCTION(hooked_time_nanosleep) {
  zend_long whole = 0;
  zend_long nano = 0;
  if (zend_parse_parameters(ZEND_NUM_ARGS(), "ll", &whole, &nano) != SUCCESS)
    return;
  const std::chrono::nanoseconds part{nano};
  if (whole < 0 || part < 0s || part >= 1s ||
      !suspend_for(seconds{std::chrono::seconds{whole}} + part))
    return php_time_nanosleep(INTERNAL_FUNCTION_PARAM_PASSTHRU);
  RETURN_TRUE;
}

ZEND_NAMED_FUNCTION(hooked_time_sleep_until) {
  double timestamp = 0;
  if (zend_parse_parameters(ZEND_NUM_ARGS(), "d", &timestamp) != SUCCESS)
    return;
  const auto span = seconds{timestamp} - std::chrono::system_clock::now().time_since_epoch();
  if (!std::isfinite(timestamp) || !suspend_for(span))
    return php_time_sleep_until(INTERNAL_FUNCTION_PARAM_PASSTHRU);
  RETURN_TRUE;
}

} // namespace

void hook_sleeps() {
  php_sleep = replace_function("sleep", hooked_sleep);
  php_usleep = replace_function("usleep", hooked_usleep);
  php_time_nanosleep = replace_function("time_nanosleep", hooked_time_nanosleep);
  php_time_sleep_until = replace_function("time_sleep_until", hooked_time_sleep_until);
}

} // namespace troupe::php
