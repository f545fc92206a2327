#include "php_bridge/api/module.hpp"
#include "php_bridge/engine/boundary.hpp"
#include "php_bridge/engine/context.hpp"
#include "php_bridge/engine/request.hpp"
#include "php_bridge/engine/waiting.hpp"
#include "php_bridge/roles/roles.hpp"

#include <server_arginfo.h>

using namespace troupe;
using namespace troupe::php;

namespace {

bool in_worker_mode() {
  return this_worker().kind() == role::request && this_worker().common().config.php.worker_mode;
}

void sleep_for(std::chrono::duration<double> span) {
  if (!(span > 0s))
    return;
  this_strand().sleep_until(deadline_after(std::max<decltype(span)>(span, 1ms)));
  check_interruption();
}

} // namespace

ZEND_FUNCTION(oxphp_worker) {
  zend_fcall_info call;
  zend_fcall_info_cache handler;
  ZEND_PARSE_PARAMETERS_START(1, 1)
    Z_PARAM_FUNC(call, handler)
  ZEND_PARSE_PARAMETERS_END();

  if (!in_worker_mode()) {
    php_error_docref(nullptr, E_WARNING, "Only a worker script can call this; set php.worker_mode");
    RETURN_FALSE;
  }
  native([&] {
    if (!this_worker().is_booting())
      raise(zend_ce_error, "oxphp_worker() cannot be nested, or called twice");
    serve_requests(this_worker(), call.function_name);
    RETVAL_TRUE;
  });
}

ZEND_FUNCTION(oxphp_is_worker) {
  ZEND_PARSE_PARAMETERS_NONE();
  RETURN_BOOL(in_worker_mode());
}

ZEND_FUNCTION(oxphp_worker_id) {
  ZEND_PARSE_PARAMETERS_NONE();
  RETURN_LONG(this_worker().index());
}

ZEND_FUNCTION(oxphp_request_id) {
  ZEND_PARSE_PARAMETERS_NONE();
  const auto* http = context::current()->http();
  RETURN_STR(new_string(http ? std::string_view{http->input().id} : ""));
}

ZEND_FUNCTION(oxphp_sleep) {
  double seconds = 0;
  ZEND_PARSE_PARAMETERS_START(1, 1)
    Z_PARAM_DOUBLE(seconds)
  ZEND_PARSE_PARAMETERS_END();
  native([&] { sleep_for(std::chrono::duration<double>{seconds}); });
}

ZEND_FUNCTION(oxphp_usleep) {
  zend_long microseconds = 0;
  ZEND_PARSE_PARAMETERS_START(1, 1)
    Z_PARAM_LONG(microseconds)
  ZEND_PARSE_PARAMETERS_END();
  native([&] { sleep_for(std::chrono::microseconds{microseconds}); });
}

void troupe::php::register_server_api() {
  register_functions(ext_functions);
}
