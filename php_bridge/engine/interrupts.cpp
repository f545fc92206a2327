#include "php_bridge/engine/interrupts.hpp"

#include "php_bridge/engine/boundary.hpp"
#include "php_bridge/engine/context.hpp"
#include "php_bridge/engine/waiting.hpp"

namespace troupe::php {
namespace {

/// What a request that is out of time gets for its `catch` blocks, and then for its shutdown
/// functions.
constexpr auto last_words = 2s;

decltype(zend_interrupt_function) next_interrupt_hook = nullptr;

thread_local zend_long max_execution_time = 0;
thread_local bool is_polling = false;

void restart_time_budget() {
  auto* running = context::current();
  if (!running || running->is_task() || running->interrupted_by != interruption::none)
    return;
  // A worker script outlives any limit.
  if (running->http() || running->home().kind() == role::script)
    running->limit_time(std::chrono::seconds{max_execution_time});
}

ZEND_INI_MH(on_max_execution_time) {
  std::ignore = std::tie(entry, mh_arg1, mh_arg2, mh_arg3);
  max_execution_time = ZEND_ATOL(ZSTR_VAL(new_value));
  // A new thread comes here before any other code of ours.
  ZEND_TSRMLS_CACHE_UPDATE();
  EG(timeout_seconds) = 0;
  if (stage == ZEND_INI_STAGE_RUNTIME)
    restart_time_budget();
  return SUCCESS;
}

/// A fatal error, but one that unwinds as `exit` does. So it frees its frames, and the thread is
/// none the worse.
void end_request(context& running, interruption reason) {
  zend_clear_exception();
  // For an error of this type, the engine would not look the place up.
  auto* const file = zend_get_executed_filename_ex();
  const auto line = zend_get_executed_lineno();
  if (reason == interruption::time_limit && running.passed_request_timeout) {
    zend_error_at(E_ERROR | E_DONT_BAIL, file, line,
                  "Maximum execution time exceeded: the request has passed php.request_timeout");
  } else if (reason == interruption::time_limit) {
    zend_error_at(E_ERROR | E_DONT_BAIL, file, line,
                  "Maximum execution time of " ZEND_LONG_FMT " second%s exceeded",
                  max_execution_time, max_execution_time == 1 ? "" : "s");
  } else {
    zend_error_at(E_ERROR | E_DONT_BAIL, file, line, "Request cancelled (shutdown)");
  }
  // Where the engine request ends too, no destructor runs after a fatal error.
  if (!running.is_fiber())
    zend_objects_store_mark_destructed(&EG(objects_store));
  zend_clear_exception();
  zend_throw_unwind_exit();
}

void deliver(context& running, interruption reason, on_request_end style) {
  const bool is_first = running.interrupted_by == interruption::none;
  running.interrupted_by = std::max(running.interrupted_by, reason);

  if (reason == interruption::cancelled) {
    zend_throw_exception(async_exception, "Async task cancelled", 0);
  } else if (running.is_task() || running.home().kind() == role::service) {
    if (reason == interruption::time_limit)
      running.allow_only(last_words);
    // It runs `finally` blocks, and no `catch` can stop it.
    zend_clear_exception();
    zend_throw_graceful_exit();
  } else {
    running.passed_request_timeout |= is_first && running.is_past_deadline();
    running.allow_only(last_words);
    if (reason == interruption::time_limit)
      PG(connection_status) |= PHP_CONNECTION_TIMEOUT;
    if (style == on_request_end::die || !is_first)
      return end_request(running, reason);
    running.note_failure(reason);
    zend_throw_exception(async_exception,
                         reason == interruption::time_limit
                             ? "wait abandoned, the request is being ended: it is out of time"
                             : "wait abandoned, the request is being ended: its worker has stopped",
                         0);
  }
}

void on_interrupt(zend_execute_data* frame) {
  if (auto* running = context::current()) {
    is_polling = true;
    running->home().events().poll();
    is_polling = false;
    // An exception needs a frame. With none, the interruption waits for the next PHP code.
    if (!EG(current_execute_data))
      running->wake();
    else if (const auto reason = running->take_interruption_if_due(); reason != interruption::none)
      deliver(*running, reason, on_request_end::die);
  }
  if (next_interrupt_hook)
    next_interrupt_hook(frame);
}

} // namespace

zend_class_entry* async_exception = nullptr;

void install_interrupts() {
  next_interrupt_hook = std::exchange(zend_interrupt_function, on_interrupt);
  find_in<zend_ini_entry>(EG(ini_directives), "max_execution_time")->on_modify =
      on_max_execution_time;
}

bool is_between_opcodes() noexcept {
  return is_polling;
}

void start_time_limit() {
  auto& running = *context::current();
  if (const auto timeout = running.home().common().config.php.request_timeout;
      timeout > 0ms && running.http())
    running.set_deadline(running.began() + timeout);
  restart_time_budget();
}

void check_interruption(on_request_end style) {
  auto& running = *context::current();
  if (const auto reason = running.take_interruption(); reason != interruption::none) {
    guarded([&] { deliver(running, reason, style); });
    throw exception_pending{};
  }
}

} // namespace troupe::php
