#include "php_bridge/fibers/background_context.hpp"

#include "php_bridge/request/end_sapi.hpp"

#include <standard/basic_functions.h>

namespace troupe::php {
namespace {

std::vector<void (*)()> last_calls;

} // namespace

void background_context::at_each_end(void (*call)()) {
  last_calls.push_back(call);
}

void background_context::run() {
  state().begin();
  state().inherit_handlers();
  php_output_activate();
  zend_llist_init(&SG(sapi_headers).headers, sizeof(sapi_header_struct),
                  reinterpret_cast<llist_dtor_func_t>(sapi_free_header), false);
  SG(request_info).no_headers = true;

  work();

  if (BG(user_shutdown_function_names))
    step(php_free_shutdown_functions);
  if (OG(active))
    step(php_output_end_all);
  for (auto* call : last_calls)
    step(call);
  end_state();
  // Or else the engine would work out where the output began.
  SG(headers_sent) = true;
  step(end_sapi);
}

} // namespace troupe::php
