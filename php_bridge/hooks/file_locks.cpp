// A session's file is locked with flock(). If a fiber blocked its thread on that lock while the
// holder was suspended on the same thread, neither would ever go on. PHP has no hook there, so the
// program defines the symbol itself, and the dynamic linker prefers it to libc's.

#include "actors/process/held_descriptors.hpp"
#include "php_bridge/engine/boundary.hpp"
#include "php_bridge/engine/context.hpp"
#include "php_bridge/engine/waiting.hpp"

#include <sys/file.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>

extern "C" int flock(int fd, int operation) noexcept {
  using namespace troupe;
  const auto lock = [&](int flags) {
    return static_cast<int>(syscall(SYS_flock, fd, operation | flags));
  };
  if (!(operation & LOCK_UN))
    held_descriptors::note(fd);
  auto* running = php::context::current();
  if (!running || !running->is_fiber() || (operation & LOCK_NB))
    return lock(0);

  // The kernel has no event for a lock that comes free.
  for (auto pause = 500us;; pause = std::min<decltype(pause)>(2 * pause, 16ms)) {
    if (const int result = lock(LOCK_NB); result == 0 || errno != EWOULDBLOCK)
      return result;
    if (running->sleep_until(deadline_after(pause)) == wait_end::interrupted) {
      php::native([] { php::check_interruption(); });
      errno = ECANCELED;
      return -1;
    }
  }
}
