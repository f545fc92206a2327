#include "php_bridge/api/services/services.hpp"

#include "actors/core/on_fault.hpp"
#include "actors/services/service_set.hpp"
#include "php_bridge/engine/boundary.hpp"
#include "php_bridge/engine/startup.hpp"
#include "php_bridge/engine/waiting.hpp"

#include <services_arginfo.h>
#include <spdlog/spdlog.h>

using namespace troupe;
using namespace troupe::php;

namespace {

/// The run that the thread had before it adopted one, which may be null.
thread_local std::optional<std::shared_ptr<service_run>> before_adoption;

/// Or the class could never run on this host again.
thread_local std::optional<on_fault<std::function<void()>>> lose_adopted_run;

service_set& all_services() {
  return this_worker().common().long_running;
}

bool is_stopping() {
  const auto& own = current_service_run();
  const auto outer = before_adoption.value_or(nullptr);
  // Both are asked, so that both count as heeding a stop.
  const bool is_outer_stopping = outer && outer->is_stopping();
  return (own && own->is_stopping()) || is_outer_stopping || this_worker().is_closing();
}

/// It may return early.
void wait_until(instant deadline) {
  const auto own = current_service_run();
  auto& caller = this_coroutine();
  if ((own ? own->wait(caller, deadline) : caller.sleep_until(deadline)) == wait_end::interrupted)
    check_interruption();
}

instant after(double seconds) {
  return deadline_after(std::chrono::duration<double>{seconds});
}

spdlog::level::level_enum level_named(std::string_view name) {
  return name == "debug"                      ? spdlog::level::debug
         : name == "info" || name == "notice" ? spdlog::level::info
         : name == "warning"                  ? spdlog::level::warn
                                              : spdlog::level::err;
}

void leave(bool has_failed) {
  lose_adopted_run.reset();
  if (auto outer = std::exchange(before_adoption, std::nullopt))
    std::exchange(current_service_run(), std::move(*outer))->end(has_failed);
}

} // namespace

std::shared_ptr<service_run>& troupe::php::current_service_run() noexcept {
  thread_local std::shared_ptr<service_run> running;
  return running;
}

void troupe::php::end_adopted_run() {
  leave(/*has_failed=*/true);
}

ZEND_METHOD(Troupe_Services_Service, __construct) {
  ZEND_PARSE_PARAMETERS_NONE();
  RETURN_NULL();
}

ZEND_METHOD(Troupe_Services_Service, isStopping) {
  ZEND_PARSE_PARAMETERS_NONE();
  native([&] { RETVAL_BOOL(is_stopping()); });
}

ZEND_METHOD(Troupe_Services_Service, sleep) {
  double seconds = 0;
  if (zend_parse_parameters(ZEND_NUM_ARGS(), "d", &seconds) == SUCCESS)
    native([&] {
      for (const auto deadline = after(seconds);
           !is_stopping() && deadline_clock::now() < deadline;)
        wait_until(deadline);
      RETVAL_BOOL(!is_stopping());
    });
}

ZEND_METHOD(Troupe_Services_Service, replica) {
  ZEND_PARSE_PARAMETERS_NONE();
  if (const auto& own = current_service_run())
    RETURN_LONG(std::max<zend_long>(own->slot(), 0));
}

ZEND_FUNCTION(Troupe_Services_Internal_spawn) {
  zend_string* name = nullptr;
  zend_long slot = 0;
  if (zend_parse_parameters(ZEND_NUM_ARGS(), "Sl", &name, &slot) == SUCCESS)
    native([&] {
      RETVAL_BOOL(all_services().spawn(std::string{view(name)}, slot, current_service_run()));
    });
}

ZEND_FUNCTION(Troupe_Services_Internal_adopt) {
  zend_string* name = nullptr;
  if (zend_parse_parameters(ZEND_NUM_ARGS(), "S", &name) == SUCCESS)
    native([&] {
      if (before_adoption || !this_worker().runs_one_script())
        raise(zend_ce_error,
              "start() takes the thread for itself, so call it once, from a script or a service; "
              "elsewhere, use dispatch()");
      auto run = all_services().adopt(std::string{view(name)});
      RETVAL_BOOL(run && run->begin(this_coroutine()));
      if (Z_TYPE_P(return_value) != IS_TRUE)
        return;
      lose_adopted_run.emplace([run] { run->lose(); });
      before_adoption = std::exchange(current_service_run(), std::move(run));
    });
}

ZEND_FUNCTION(Troupe_Services_Internal_leave) {
  bool has_failed = false;
  if (zend_parse_parameters(ZEND_NUM_ARGS(), "b", &has_failed) == SUCCESS)
    native([&] { leave(has_failed); });
  RETURN_NULL();
}

ZEND_FUNCTION(Troupe_Services_Internal_stop) {
  zend_string* name = nullptr;
  zend_long slot = 0;
  bool forces = false;
  if (zend_parse_parameters(ZEND_NUM_ARGS(), "Slb", &name, &slot, &forces) == SUCCESS)
    native([&] {
      const auto run = all_services().find(std::string{view(name)}, slot);
      RETVAL_BOOL(run && !run->now().has_ended);
      if (run)
        run->dismiss(forces);
    });
}

ZEND_FUNCTION(Troupe_Services_Internal_inspect) {
  zend_string* name = nullptr;
  zend_long slot = 0;
  if (zend_parse_parameters(ZEND_NUM_ARGS(), "Sl", &name, &slot) != SUCCESS)
    return;
  native([&] {
    using seconds = std::chrono::duration<double>;
    const auto run = all_services().find(std::string{view(name)}, slot);
    if (!run)
      return;
    guarded([&, now = run->now()] {
      array_init(return_value);
      add_assoc_bool(return_value, "ended", now.has_ended);
      add_assoc_bool(return_value, "failed", now.has_failed);
      add_assoc_bool(return_value, "stopping", now.is_stopping);
      add_assoc_bool(return_value, "busy", now.is_busy);
      add_assoc_double(return_value, "silence", seconds{now.silence}.count());
      add_assoc_double(return_value, "startedAt",
                       seconds{now.started_at.time_since_epoch()}.count());
    });
  });
}

ZEND_FUNCTION(Troupe_Services_Internal_wait) {
  double seconds = 0;
  if (zend_parse_parameters(ZEND_NUM_ARGS(), "d", &seconds) == SUCCESS)
    native([&] { wait_until(after(seconds)); });
  RETURN_NULL();
}

ZEND_FUNCTION(Troupe_Services_Internal_nudge) {
  ZEND_PARSE_PARAMETERS_NONE();
  if (const auto& own = current_service_run())
    native([&] { own->nudge(); });
  RETURN_NULL();
}

ZEND_FUNCTION(Troupe_Services_Internal_is_body) {
  ZEND_PARSE_PARAMETERS_NONE();
  native([&] {
    const auto& own = current_service_run();
    RETVAL_BOOL(own && own->is_run_by(this_coroutine()));
  });
}

ZEND_FUNCTION(Troupe_Services_Internal_write_log) {
  zend_string* level = nullptr;
  zend_string* line = nullptr;
  if (zend_parse_parameters(ZEND_NUM_ARGS(), "SS", &level, &line) == SUCCESS)
    native([&] {
      spdlog::log(level_named(view(level)), "{}{}", this_worker().common().config.log_prefix(),
                  view(line));
    });
  RETURN_NULL();
}

ZEND_FUNCTION(Troupe_Services_Internal_note_activity) {
  bool is_busy = false;
  if (zend_parse_parameters(ZEND_NUM_ARGS(), "b", &is_busy) == SUCCESS && current_service_run())
    current_service_run()->note_activity(is_busy);
  RETURN_NULL();
}

ZEND_FUNCTION(Troupe_Services_Internal_set_grace) {
  double seconds = 0;
  if (zend_parse_parameters(ZEND_NUM_ARGS(), "d", &seconds) != SUCCESS)
    return;
  const auto grace = std::chrono::ceil<std::chrono::milliseconds>(
      std::chrono::duration<double>{seconds > 0 && seconds < 1e9 ? seconds : 0});
  // The script that has called start() is stopped along with it.
  for (const auto& each : {current_service_run(), before_adoption.value_or(nullptr)})
    if (each)
      each->set_grace(grace);
  RETURN_NULL();
}

void troupe::php::register_services_api() {
  register_functions(services_functions);
  register_class_Troupe_Services_Service();
}
