// SQLite waits for a lock by sleeping and trying again. If a fiber slept its thread away while the
// holder was suspended on the same thread, the lock could never come free.

#include "php_bridge/engine/waiting.hpp"
#include "php_bridge/hooks/categories.hpp"
#include "php_bridge/hooks/clients.hpp"
#include "php_bridge/hooks/hooks.hpp"

#include <sqlite3.h>

#include <utility>

namespace troupe::php {
namespace {

decltype(sqlite3_vfs::xSleep) blocking_sleep = nullptr;

// SQLite adds up the pauses that it asks for, so an interruption makes it give up at once.
int suspending_sleep(sqlite3_vfs* files, int microseconds) {
  // Only a turn keeps other fibers out of the connection meanwhile.
  if (!is_in_guarded_call() || !is_hooked(hook::streams))
    return blocking_sleep(files, microseconds);
  auto& running = this_strand();
  running.sleep_until(deadline_after(std::chrono::microseconds{microseconds}));
  if (running.is_interrupted())
    running.wake();
  return microseconds;
}

} // namespace

void hook_sqlite() {
  blocking_sleep = std::exchange(sqlite3_vfs_find(nullptr)->xSleep, suspending_sleep);
}

} // namespace troupe::php
