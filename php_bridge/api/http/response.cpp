#include "php_bridge/api/http/http.hpp"
#include "php_bridge/engine/boundary.hpp"
#include "php_bridge/engine/context.hpp"
#include "php_bridge/engine/startup.hpp"
#include "php_bridge/request/request.hpp"

#include <response_arginfo.h>

using namespace troupe::php;

namespace {

/// Null outside a request, once it has finished, and inside an output handler.
response* unfinished_response() {
  auto* http = current_request();
  return http && !http->output().is_finished() && !OG(running) ? &http->output() : nullptr;
}

} // namespace

ZEND_FUNCTION(oxphp_finish_request) {
  ZEND_PARSE_PARAMETERS_NONE();
  auto* output = unfinished_response();
  if (output) {
    php_output_end_all();
    sapi_send_headers();
    native([&] { output->finish(); });
  }
  RETURN_BOOL(output);
}

ZEND_FUNCTION(headers_send) {
  zend_long status = 200;
  if (zend_parse_parameters(ZEND_NUM_ARGS(), "|l", &status) != SUCCESS)
    return;
  // After a 101, the client would take what follows for another protocol.
  if (status < 100 || status == 101 || status > 599)
    return zend_argument_value_error(1, "must be from 100 to 599, and not 101");
  auto* output = unfinished_response();
  if (!output || SG(headers_sent))
    RETURN_LONG(FAILURE);
  if (status < 200) {
    native([&] { output->send_hints(static_cast<int>(status)); });
    RETURN_LONG(SAPI_HEADER_SENT_SUCCESSFULLY);
  }
  SG(sapi_headers).http_response_code = static_cast<int>(status);
  RETURN_LONG(sapi_send_headers());
}

ZEND_FUNCTION(oxphp_stream_start) {
  ZEND_PARSE_PARAMETERS_NONE();
  auto* output = unfinished_response();
  if (output)
    output->start_stream();
  RETURN_BOOL(output);
}

ZEND_FUNCTION(oxphp_stream_flush) {
  ZEND_PARSE_PARAMETERS_NONE();
  auto* output = unfinished_response();
  if (output) {
    output->start_stream();
    php_output_flush_all();
    native([&] { output->flush(); });
  }
  RETURN_BOOL(output);
}

ZEND_FUNCTION(oxphp_is_streaming) {
  ZEND_PARSE_PARAMETERS_NONE();
  auto* http = current_request();
  RETURN_BOOL(http && http->output().is_streaming());
}

void troupe::php::register_response_api() {
  register_functions(response_functions);
}
