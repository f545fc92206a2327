// Linux lets a thread have a umask of its own. The contexts on a thread take turns with it.

#include "php_bridge/engine/context.hpp"
#include "php_bridge/engine/zend.hpp"
#include "php_bridge/process/process.hpp"
#include "php_bridge/process/process_state.hpp"

#include <sched.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace troupe::php {
namespace {

mode_t swap_umask(mode_t next) noexcept {
  return static_cast<mode_t>(syscall(SYS_umask, next));
}

/// Read before there is a second thread.
const mode_t daemon_umask = [] {
  const auto found = swap_umask(0);
  swap_umask(found);
  return found;
}();

/// False where a container's filter forbids `unshare`.
thread_local bool is_separate = false;
thread_local mode_t applied = 0;

zif_handler engine_umask = nullptr;

ZEND_NAMED_FUNCTION(checked_umask) {
  engine_umask(INTERNAL_FUNCTION_PARAM_PASSTHRU);
  if (!is_separate && context::current() && !EG(exception) && ZEND_NUM_ARGS() > 0 &&
      Z_TYPE_P(ZEND_CALL_ARG(execute_data, 1)) != IS_NULL &&
      zval_get_long(ZEND_CALL_ARG(execute_data, 1)) != daemon_umask)
    php_error_docref(nullptr, E_WARNING,
                     "The umask stays as it is: this system forbids unshare(CLONE_FS), so a change "
                     "would reach every request");
}

} // namespace

void install_private_umask() {
  engine_umask = replace_function("umask", checked_umask);
}

void separate_umask() noexcept {
  is_separate = unshare(CLONE_FS) == 0;
  // The thread that started this one may have been in a request.
  swap_umask(applied = daemon_umask);
}

void apply_umask() noexcept {
  if (const auto wanted = current_process_state().umask.value_or(daemon_umask);
      is_separate && wanted != applied)
    swap_umask(applied = wanted);
}

} // namespace troupe::php

/// The engine also calls it just to read the mask, as in `move_uploaded_file()`.
extern "C" mode_t umask(mode_t mask) noexcept {
  using namespace troupe::php;
  if (!context::current())
    return swap_umask(mask);
  const auto before = applied;
  if (is_separate) {
    own_process_state().umask = mask & ACCESSPERMS;
    apply_umask();
  }
  return before;
}
