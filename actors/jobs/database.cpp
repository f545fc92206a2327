#include "actors/jobs/database.hpp"

#include <sqlite3.h>

#include <chrono>
#include <stdexcept>
#include <system_error>

namespace troupe::jobs {
namespace {

constexpr int longest_wait_for_lock_ms = 10'000;

// SQLite takes a null pointer for NULL.
const char* start_of(std::string_view text) {
  return text.empty() ? "" : text.data();
}

int bind(sqlite3_stmt* statement, int place, std::int64_t number) {
  return sqlite3_bind_int64(statement, place, number);
}

int bind(sqlite3_stmt* statement, int place, std::string_view text) {
  return sqlite3_bind_text64(statement, place, start_of(text), text.size(), SQLITE_STATIC,
                             SQLITE_UTF8);
}

int bind(sqlite3_stmt* statement, int place, database::bytes given) {
  return sqlite3_bind_blob64(statement, place, start_of(given.content), given.content.size(),
                             SQLITE_STATIC);
}

} // namespace

std::int64_t database::row::number(int column) const {
  return sqlite3_column_int64(statement_, column);
}

std::string database::row::text(int column) const {
  const auto* start = static_cast<const char*>(sqlite3_column_blob(statement_, column));
  return start ? std::string(start, sqlite3_column_bytes(statement_, column)) : "";
}

bool database::row::is_null(int column) const {
  return sqlite3_column_type(statement_, column) == SQLITE_NULL;
}

void database::closer::operator()(sqlite3* connection) const noexcept {
  sqlite3_close(connection);
}

void database::closer::operator()(sqlite3_stmt* statement) const noexcept {
  sqlite3_finalize(statement);
}

database::database(const std::filesystem::path& file) {
  sqlite3* opened = nullptr;
  const int result =
      sqlite3_open_v2(file.c_str(), &opened, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, nullptr);
  connection_.reset(opened);
  require(result);
  sqlite3_busy_timeout(opened, longest_wait_for_lock_ms);
}

void database::require(int result) const {
  if (result == SQLITE_OK || result == SQLITE_DONE)
    return;
  const int cause = result == SQLITE_IOERR || result == SQLITE_CANTOPEN
                        ? sqlite3_system_errno(connection_.get())
                        : 0;
  throw std::runtime_error{sqlite3_errmsg(connection_.get()) +
                           (cause == 0 ? "" : ": " + std::generic_category().message(cause))};
}

// When two processes convert a new file at once, SQLite fails one without waiting for the lock.
void database::use_write_ahead_log() {
  const auto deadline =
      std::chrono::steady_clock::now() + std::chrono::milliseconds{longest_wait_for_lock_ms};
  int result = 0;
  while ((result = sqlite3_exec(connection_.get(), "PRAGMA journal_mode = WAL", nullptr, nullptr,
                                nullptr)) == SQLITE_BUSY &&
         std::chrono::steady_clock::now() < deadline)
    sqlite3_sleep(1);
  require(result);
}

void database::execute(const char* sql) {
  require(sqlite3_exec(connection_.get(), sql, nullptr, nullptr, nullptr));
}

std::size_t database::run(const char* sql, std::initializer_list<parameter> parameters,
                          const std::function<void(const row&)>& visit) {
  auto& kept = statements_[sql];
  if (sqlite3_stmt* made = nullptr; !kept) {
    require(
        sqlite3_prepare_v3(connection_.get(), sql, -1, SQLITE_PREPARE_PERSISTENT, &made, nullptr));
    kept.reset(made);
  }
  const std::unique_ptr<sqlite3_stmt, decltype(&sqlite3_reset)> statement{kept.get(),
                                                                          sqlite3_reset};
  for (int place = 0; const auto& each : parameters)
    require(
        std::visit([&](auto given) { return jobs::bind(statement.get(), ++place, given); }, each));
  int result = 0;
  while ((result = sqlite3_step(statement.get())) == SQLITE_ROW)
    if (visit)
      visit(row{statement.get()});
  require(result);
  return sqlite3_changes(connection_.get());
}

std::optional<std::int64_t> database::number(const char* sql,
                                             std::initializer_list<parameter> parameters) {
  std::optional<std::int64_t> found;
  run(sql, parameters, [&](const row& first) {
    if (!found && !first.is_null(0))
      found = first.number(0);
  });
  return found;
}

std::int64_t database::last_id() const {
  return sqlite3_last_insert_rowid(connection_.get());
}

} // namespace troupe::jobs
