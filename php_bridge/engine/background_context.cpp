#include "php_bridge/engine/background_context.hpp"

#include "php_bridge/engine/end_sapi.hpp"
#include "php_bridge/hooks/hooks.hpp"

#include <standard/basic_functions.h>

namespace troupe::php {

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
  step(leave_connections);
  end_state();
  step(end_sapi);
}

} // namespace troupe::php
