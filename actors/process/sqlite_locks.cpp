#include "actors/process/sqlite_locks.hpp"

#include "actors/core/on_fault.hpp"

#include <sqlite3.h>

namespace troupe {
namespace {

class open_database final : fault_cleanup {
public:
  explicit open_database(sqlite3* handle) noexcept : handle_{handle} {}

private:
  void run() override {
    // If the thread stopped inside SQLite, it has this still.
    if (sqlite3_mutex_try(sqlite3_db_mutex(handle_)) != SQLITE_OK)
      return;
    sqlite3_set_authorizer(handle_, nullptr, nullptr);
    for (sqlite3_stmt* each = nullptr; (each = sqlite3_next_stmt(handle_, each));)
      sqlite3_reset(each);
    sqlite3_exec(handle_, "ROLLBACK", nullptr, nullptr, nullptr);
  }

  sqlite3* handle_;
};

// Only a function's data is told when its connection closes.
int on_open(sqlite3* handle, char** /*error*/, const sqlite3_api_routines* /*api*/) {
  return sqlite3_create_function_v2(
      handle, "troupe_fault_guard", 0, SQLITE_UTF8, new open_database{handle},
      [](sqlite3_context*, int, sqlite3_value**) {}, nullptr, nullptr,
      [](void* guard) { delete static_cast<open_database*>(guard); });
}

} // namespace

void guard_sqlite_locks() {
  sqlite3_auto_extension(reinterpret_cast<void (*)()>(on_open));
}

} // namespace troupe
