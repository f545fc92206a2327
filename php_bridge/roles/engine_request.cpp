#include "php_bridge/roles/engine_request.hpp"

#include "php_bridge/api/executors/executor.hpp"
#include "php_bridge/engine/context.hpp"
#include "php_bridge/engine/extensions.hpp"
#include "php_bridge/engine/fatal.hpp"
#include "php_bridge/engine/opcache.hpp"
#include "php_bridge/engine/waiting.hpp"
#include "php_bridge/request/request.hpp"
#include "php_bridge/roles/xdebug_request.hpp"

#include <php_main.h>
#include <standard/basic_functions.h>
#include <unistd.h>

namespace troupe::php {
namespace {

/// The engine makes a kernel timer for each request, unless it believes that it has one, and
/// deletes it afterwards. Troupe keeps the time limits itself, and never sets that timer.
bool start_without_timer() {
#ifdef ZEND_MAX_EXECUTION_TIMERS
  // A thread is born with one, which its first request deletes.
  if (EG(pid) == 0) {
    thread_local const pid_t process = getpid();
    EG(pid) = process;
    const bool started = php_request_startup() == SUCCESS;
    EG(pid) = 0;
    return started;
  }
#endif
  return php_request_startup() == SUCCESS;
}

bool start() {
  update_opcache_era();
  xdebug_request::prepare_thread();
  return start_without_timer();
}

} // namespace

engine_request::engine_request()
    : cache_use_{this_worker().common().code,
                 context::current()->http() ? nullptr : &this_worker()},
      started_{start()} {
  cache_use_.began(reads_opcache());
  if (!context::current()->http())
    keep_opcache_clock_running();
  PG(during_request_startup) = false;
}

engine_request::~engine_request() {
  // The engine's next step after these calls every destructor, even of what the tasks still use.
  if (started_ && has_executor_tasks()) {
    EG(current_execute_data) = nullptr;
    EG(delayed_oom).state = ZEND_OOM_STATE_NONE;
    php_call_shutdown_functions();
    php_free_shutdown_functions();
    run_on_after_response();
  }
  if (started_ && !CG(unclean_shutdown) && !ZEND_HAS_OOM())
    report_on_opcache();
  disclose_damage();
  php_request_shutdown(nullptr);
  update_opcache_era();
  SG(server_context) = nullptr;
  SG(request_info) = {};
}

void run_on_after_response() {
  if (auto* http = context::current()->http()) {
    std::ignore = survives(php_output_end_all);
    // The client's next request must not wait for the session's lock.
    std::ignore = survives([] { php_session_flush(true); });
    std::ignore = survives(sapi_send_headers);
    http->output().finish();
  }
  finish_executor_tasks();
  disclose_damage();
}

void engine_request::execute(const std::string& path) const {
  if (!started_)
    return;
  // The engine's own way costs two system calls, to check what the router just has.
  if (this_worker().kind() != role::script) {
    auto& directory = directory_state();
    efree(directory.cwd);
    directory.cwd_length = std::max<std::size_t>(path.rfind('/'), 1);
    directory.cwd = estrndup(path.data(), directory.cwd_length);
  }
  SG(options) |= SAPI_OPTION_NO_CHDIR;

  zend_file_handle file;
  zend_stream_init_filename(&file, path.c_str());
  file.primary_script = true;
  php_execute_script(&file);
  zend_destroy_file_handle(&file);
}

} // namespace troupe::php
