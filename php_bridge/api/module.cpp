#include "php_bridge/api/module.hpp"

#include "php_bridge/attributes/winter_aliases.hpp"
#include "php_bridge/engine/context.hpp"
#include "php_bridge/engine/fatal.hpp"
#include "php_bridge/engine/fiber.hpp"
#include "php_bridge/engine/interrupts.hpp"
#include "php_bridge/engine/server_variables.hpp"
#include "php_bridge/engine/waiting.hpp"
#include "php_bridge/executors/executor.hpp"
#include "php_bridge/hooks/clients.hpp"
#include "php_bridge/hooks/hooks.hpp"
#include "php_bridge/pools/stock.hpp"
#include "php_bridge/roles/engine_request.hpp"
#include "php_bridge/state/extensions.hpp"
#include "php_bridge/state/ini_changes.hpp"
#include "php_bridge/state/superglobals.hpp"
#include "php_bridge/transfer/calls.hpp"

namespace troupe::php {
namespace {

zend_result start_module(int /*type*/, int /*number*/) {
  install_interrupts();
  install_fatal_error_hook();
  install_memory_limit();
  prepare_server_variables();
  superglobals::prepare();
  register_server_api();
  register_response_api();
  register_http_request_api();
  register_async_api();
  register_shared_api();
  register_futures_api();
  register_executors_api();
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
    stock::close();
    forget_unfreed_objects();
    end_code_tracking();
  }
  fiber::destroy_spares();
  ini_changes::restore_base();
  return SUCCESS;
}

} // namespace

const settings* module_settings = nullptr;

zend_module_entry troupe_module = {
    STANDARD_MODULE_HEADER, "troupe",    nullptr, start_module,   nullptr,
    start_request,          end_request, nullptr, TROUPE_VERSION, STANDARD_MODULE_PROPERTIES};

void register_functions(const zend_function_entry* functions) {
  zend_register_functions(nullptr, functions, nullptr, MODULE_PERSISTENT);
}

} // namespace troupe::php
