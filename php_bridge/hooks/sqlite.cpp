// The SQLite3 class, as a client that one fiber uses at a time; and the wait for a lock, for PDO
// SQLite too. SQLite waits by sleeping and trying again. If a fiber slept its thread away while the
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
  // Only the connection's lock keeps other fibers out of the connection meanwhile.
  if (!is_in_guarded_call() || !is_hooked(hook::streams))
    return blocking_sleep(files, microseconds);
  auto& running = this_coroutine();
  running.sleep_until(deadline_after(std::chrono::microseconds{microseconds}));
  if (running.is_interrupted())
    running.wake();
  return microseconds;
}

// The extension installs no headers. These are the first members of its objects.
struct database_start {
  int is_initialised;
  sqlite3* handle;
};
struct statement_start {
  sqlite3_stmt* statement;
  database_start* database;
};
struct result_start {
  database_start* database;
};

constexpr driver sqlite_driver{
    .is_in_transaction =
        [](void* handle) { return sqlite3_get_autocommit(static_cast<sqlite3*>(handle)) == 0; },
    .roll_back =
        [](void* handle) {
          sqlite3_exec(static_cast<sqlite3*>(handle), "ROLLBACK", nullptr, nullptr, nullptr);
        },
};

connection connection_of(const database_start* database) noexcept {
  auto* handle = database && database->is_initialised ? database->handle : nullptr;
  return {&sqlite_driver, handle, handle};
}

template <class Start>
void guard_user_of_database(std::string_view class_name) {
  guard_methods({
      .class_name = class_name,
      .refusal = "sqlite3exception",
      .connection_of =
          [](zend_object* object) { return connection_of(start_of<Start>(object).database); },
  });
}

} // namespace

void hook_sqlite() {
  guard_methods({
      .class_name = "sqlite3",
      .refusal = "sqlite3exception",
      .connection_of =
          [](zend_object* object) { return connection_of(&start_of<database_start>(object)); },
      .owns_connection = true,
  });
  guard_user_of_database<statement_start>("sqlite3stmt");
  guard_user_of_database<result_start>("sqlite3result");
  blocking_sleep = std::exchange(sqlite3_vfs_find(nullptr)->xSleep, suspending_sleep);
}

} // namespace troupe::php
