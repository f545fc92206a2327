#include "actors/tasks/promises.hpp"
#include "php_bridge/api/tracing/tracing_api.hpp"
#include "php_bridge/engine/arguments.hpp"
#include "php_bridge/engine/interrupts.hpp"
#include "php_bridge/engine/opcache.hpp"
#include "php_bridge/fibers/fiber_context.hpp"
#include "php_bridge/hooks/hooks.hpp"
#include "php_bridge/request/end_sapi.hpp"
#include "php_bridge/request/serving.hpp"
#include "php_bridge/roles/bootstrap.hpp"
#include "php_bridge/roles/engine_request.hpp"
#include "php_bridge/roles/roles.hpp"
#include "php_bridge/roles/xdebug_request.hpp"

#include <rfc1867.h>
#include <standard/basic_functions.h>

namespace troupe::php {
namespace {

/// Repeats, for one request, what `php_request_startup` and `php_request_shutdown` do for a thread.
class worker_request final : public serving<fiber_context> {
public:
  worker_request(worker& home, std::shared_ptr<job> work, zend_fcall_info_cache& handler)
      : serving{std::move(work), home, &web_}, handler_{handler} {}
  ~worker_request() override { home().report_memory(zend_memory_usage(false)); }

private:
  void run() override {
    step([this] { begin(); });
    if (!died_of_fatal_error())
      step([this] { handle(); });

    step(php_call_shutdown_functions);
    step(php_free_shutdown_functions);
    if (has_decorators())
      step(forget_decorators);
    step(php_output_end_all);
    step(shut_down_session);
    step(leave_connections);
    step(sapi_send_headers);
    http_.output().finish();
    report_on_opcache();

    xdebug_request::end();
    end_state();
    step(end_sapi);
  }

  void reject() override { http_.output().refuse(refusal::queue_full); }

  void begin() {
    state().begin();
    http_.introduce();
    PG(during_request_startup) = true;
    php_output_activate();
    sapi_activate();
    if (PG(expose_php) && !SG(headers_sent))
      sapi_add_header_ex(ZEND_STRL(SAPI_PHP_VERSION_HEADER), true, true);
    if (PG(output_buffering))
      php_output_start_user(nullptr, PG(output_buffering) > 1 ? PG(output_buffering) : 0,
                            PHP_OUTPUT_HANDLER_STDFLAGS);
    else if (PG(implicit_flush))
      php_output_set_implicit_flush(1);
    superglobals::build();
    compression::start();
    web_.links.inherit();
    PG(during_request_startup) = false;
  }

  void handle() {
    state().inherit_handlers();
    start_time_limit();
    xdebug_request::begin();
    if (session_state().auto_start)
      php_session_start();
    zend_call_known_fcc(&handler_, nullptr, 0, nullptr, nullptr);
  }

  web_state web_;
  zend_fcall_info_cache& handler_;
};

} // namespace

void run_worker_script(worker& self) {
  context boot{self};
  const context::entered now{boot};
  const engine_request engine;
  engine.execute(self.common().config.php.entry);
  if (self.is_booting())
    self.fail(died_of_fatal_error() ? cause_of_death()
                                    : "the entry file ended without calling oxphp_worker()");
  else
    promises::outlive_those_of(boot);
}

void serve_requests(worker& self, const zval& callable, std::size_t most_at_once) {
  // As a closure, even a handler behind `__call` can be called more than once.
  auto closure = as_closure(callable);
  zend_fcall_info_cache handler{};
  zend_is_callable_ex(closure.get(), nullptr, 0, nullptr, &handler, nullptr);

  guarded(leave_connections);
  const auto capacity = std::min(most_at_once, self.common().config.php.max_fibers);
  self.serve(capacity, [&](std::shared_ptr<job> work) {
    fiber_context::launch(std::make_unique<worker_request>(self, std::move(work), handler));
  });
  superglobals::catch_up();
}

} // namespace troupe::php
