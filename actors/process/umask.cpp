#include "actors/process/umask.hpp"

#include "actors/process/process_state.hpp"

#include <sched.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace troupe {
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

thread_local bool is_separate = false;
thread_local mode_t applied = 0;

} // namespace

bool has_own_umask() noexcept {
  return is_separate;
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

} // namespace troupe

/// The engine also calls it just to read the mask, as in `move_uploaded_file()`.
extern "C" mode_t umask(mode_t mask) noexcept {
  using namespace troupe;
  if (!has_process_state())
    return swap_umask(mask);
  const auto before = applied;
  if (is_separate) {
    own_process_state().umask = mask & ACCESSPERMS;
    apply_umask();
  }
  return before;
}
