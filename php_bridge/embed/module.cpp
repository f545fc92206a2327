#include "php_bridge/embed/module.hpp"

#include "php_bridge/api/async/async.hpp"
#include "php_bridge/api/attributes/async_methods.hpp"
#include "php_bridge/api/executors/concurrent.hpp"
#include "php_bridge/api/executors/executor.hpp"
#include "php_bridge/api/http/http.hpp"
#include "php_bridge/api/jobs/jobs.hpp"
#include "php_bridge/api/server/own_state.hpp"
#include "php_bridge/api/server/server.hpp"
#include "php_bridge/api/services/services.hpp"
#include "php_bridge/api/shared/pooled_resources.hpp"
#include "php_bridge/api/shared/shared.hpp"
#include "php_bridge/api/sockets/sockets.hpp"
#include "php_bridge/api/tracing/tracing_api.hpp"
#include "php_bridge/engine/context.hpp"
#include "php_bridge/engine/extensions.hpp"
#include "php_bridge/engine/fatal.hpp"
#include "php_bridge/engine/fiber.hpp"
#include "php_bridge/engine/interrupts.hpp"
#include "php_bridge/engine/own_garbage.hpp"
#include "php_bridge/engine/waiting.hpp"
#include "php_bridge/hooks/clients.hpp"
#include "php_bridge/hooks/hooks.hpp"
#include "php_bridge/hooks/library_patches.hpp"
#include "php_bridge/library/library.hpp"
#include "php_bridge/request/server_variables.hpp"
#include "php_bridge/roles/engine_request.hpp"
#include "php_bridge/roles/roles.hpp"
#include "php_bridge/roles/xdebug.hpp"
#include "php_bridge/roles/xdebug_request.hpp"
#include "php_bridge/state/ini_changes.hpp"
#include "php_bridge/state/superglobals.hpp"
#include "php_bridge/transfer/calls.hpp"
#include "php_bridge/winter/winter_aliases.hpp"

namespace troupe::php {
namespace {

zend_result start_module(int /*type*/, int /*number*/) {
  xdebug::prepare();
  install_interrupts();
  install_fatal_error_hook();
  install_memory_limit();
  own_garbage::install();
  prepare_server_variables();
  superglobals::prepare();
  register_server_api(serve_requests);
  register_own_state_api();
  register_response_api();
  register_http_request_api();
  register_async_api();
  register_shared_api();
  register_futures_api();
  register_executors_api();
  register_sockets_api();
  register_jobs_api();
  register_services_api();
  patch_libraries();
  install_library_for_preloading();
  register_attributes_api();
  // After it, so that an #[Async] method's decorators run once, with its body.
  register_tracing_api();
  return SUCCESS;
}

// OPcache's preloading is an engine request too, on a thread that is no worker.
zend_result start_request(int /*type*/, int /*number*/) {
  restore_winter_aliases();
  if (context::current())
    begin_code_tracking(this_worker().kind() == role::async);
  return SUCCESS;
}

// This comes after the shutdown functions and destructors, which may still use the API.
zend_result end_request(int /*type*/, int /*number*/) {
  if (context::current()) {
    if (has_executor_tasks())
      run_on_after_response();
    if (has_transactions()) {
      // A session's handler may commit one as it closes.
      std::ignore = survives([] { php_session_flush(true); });
      std::ignore = survives(leave_connections);
    }
    std::ignore = survives(forget_decorators);
    end_adopted_run();
    pooled_resources::close();
    forget_unfreed_objects();
    end_code_tracking();
    xdebug_request::end_all();
  }
  fiber::destroy_spares();
  ini_changes::restore_base();
  return SUCCESS;
}

} // namespace

zend_module_entry troupe_module = {
    STANDARD_MODULE_HEADER, "troupe",    nullptr, start_module,   nullptr,
    start_request,          end_request, nullptr, TROUPE_VERSION, STANDARD_MODULE_PROPERTIES};

} // namespace troupe::php
