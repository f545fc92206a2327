#include "php_bridge/engine/fatal.hpp"

#include "actors/workers/worker.hpp"
#include "php_bridge/engine/context.hpp"

#include <zend_fibers.h>
#include <zend_observer.h>

namespace troupe::php {
namespace {

decltype(zend_error_cb) engine_error_cb = nullptr;

thread_local bool damaged = false;

/// Before it bails out, the engine resets its compiler, which we need, and marks every object on
/// the thread as destructed. So it is shown an empty object store, with nothing to report.
[[noreturn]] void bail_out_alone(int type, zend_string* file, uint32_t line, zend_string* message) {
  const auto objects = std::exchange(EG(objects_store).top, 1);
  const auto reporting = std::exchange(EG(error_reporting), 0);
  std::ignore = survives([&] { engine_error_cb(type, file, line, message); });
  EG(error_reporting) = reporting;
  EG(objects_store).top = objects;
  zend_bailout();
}

void on_error(int type, zend_string* file, const uint32_t line, zend_string* message) {
  auto* running = context::current();
  if (!running || !(type & E_FATAL_ERRORS))
    return engine_error_cb(type, file, line, message);

  message = with_own_memory_limit(message);
  running->bailed_out |= !(type & E_DONT_BAIL);
  running->note_failure(running->interrupted_by);
  if ((type & E_DONT_BAIL) || !running->is_fiber())
    return engine_error_cb(type, file, line, message);
  engine_error_cb(type | E_DONT_BAIL, file, line, message);
  bail_out_alone(type, file, line, message);
}

/// The engine's own version drops what the handler throws, unless it has no frame to return to.
void report_uncaught() {
  auto* thrown = std::exchange(EG(exception), nullptr);
  if (is_exit(thrown) || Z_ISUNDEF(EG(user_exception_handler))) {
    zend_exception_error(thrown, E_ERROR);
    return;
  }
  zval handler = EG(user_exception_handler);
  ZVAL_UNDEF(&EG(user_exception_handler));
  zval argument;
  zval result;
  ZVAL_OBJ(&argument, thrown);
  call_user_function(nullptr, nullptr, &handler, &result, 1, &argument);
  zval_ptr_dtor(&result);
  zval_ptr_dtor(&argument);
  zval_ptr_dtor(&handler);
}

} // namespace

void install_fatal_error_hook() {
  engine_error_cb = std::exchange(zend_error_cb, on_error);
}

void recover(worker& home) {
  if (ZEND_HAS_OOM()) {
    std::ignore = survives([] { zend_handle_delayed_oom(); });
    // Until this is cleared, the engine calls no function and reports no second overrun.
    EG(delayed_oom).state = ZEND_OOM_STATE_NONE;
  }
  note_damage(home);
  if (EG(exception))
    std::ignore = survives(report_uncaught);
}

void note_damage(worker& home) {
  if (!std::exchange(CG(unclean_shutdown), false))
    return;
  if (ZEND_OBSERVER_ENABLED)
    zend_observer_fcall_end_all();
  gc_protect(false);
  // A tick or signal handler that bails out leaves switching forbidden.
  while (zend_fiber_switch_blocked())
    zend_fiber_switch_unblock();
  write_off_abandoned_memory();
  damaged = true;
  home.retire(retirement::error);
}

void disclose_damage() {
  if (damaged)
    CG(unclean_shutdown) = true;
}

bool died_of_fatal_error() {
  return PG(last_error_message) && (PG(last_error_type) & E_FATAL_ERRORS);
}

} // namespace troupe::php
