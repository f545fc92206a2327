// PDO PostgreSQL talks through libpq, past PHP's streams. So the program defines those of libpq's
// functions that use the socket, and the dynamic linker prefers them to the library's own.

#include "php_bridge/hooks/postgres.hpp"

#include "php_bridge/engine/boundary.hpp"
#include "php_bridge/hooks/connection_lock.hpp"
#include "php_bridge/hooks/library_call.hpp"

#include <dlfcn.h>
#include <sys/socket.h>

extern "C" {
#include <pdo/php_pdo_driver.h>
}

#include <array>
#include <thread>

namespace troupe::php {
namespace {

template <auto Ours>
auto original(const char* name) noexcept {
  static const auto theirs = reinterpret_cast<decltype(Ours)>(dlsym(RTLD_NEXT, name));
  return theirs;
}

#define LIBPQ(function) troupe::php::original<function>(#function)

/// Makes libpq see the connection as lost, so that nobody reads the reply that is on its way.
void sever(PGconn* connection) noexcept {
  shutdown(PQsocket(connection), SHUT_RDWR);
  while (PQstatus(connection) != CONNECTION_BAD && LIBPQ(PQconsumeInput)(connection) != 0) {
  }
}

/// PQcancel() makes a connection and blocks, so it gets a thread. Once it has returned, the request
/// can no longer strike a later statement.
bool cancel_statement(PGconn* connection, instant deadline) noexcept {
  std::unique_ptr<PGcancel, decltype(&PQfreeCancel)> request{PQgetCancel(connection), PQfreeCancel};
  try {
    answer<bool> sent;
    std::thread{[request = std::move(request), respond = sent.ask()]() mutable {
      std::array<char, 256> error{};
      respond(PQcancel(request.get(), error.data(), error.size()) != 0);
    }}.detach();
    auto& running = *context::current();
    sent.watch(running);
    return running.wait([&] { return sent.ready(); }, deadline) == wait_end::ready && sent.get();
  } catch (const std::exception&) {
    return false;
  }
}

/// Runs `call` on a connection. PDO's methods have locked it already, but a large object's stream
/// has not, so each exchange takes the lock as well.
template <class Result>
Result converse(PGconn* connection, Result failure, auto call) noexcept {
  // libpq calls these functions too.
  if (!context::current() || library_call::current())
    return call();
  // An object that is being freed cannot suspend, so it would never get the lock.
  if (context::current()->holds_thread > 0 && is_locked_by_another(connection))
    return failure;

  Result result = failure;
  native([&] {
    connection_lock lock{connection, php_pdo_get_exception()};
    exchange_with(connection, [&] { result = call(); });
    // One COPY takes many calls.
    lock.keep(PQtransactionStatus(connection) == PQTRANS_ACTIVE);
  });
  return result;
}

PGresult* query(PGconn* connection, auto call) noexcept {
  return converse<PGresult*>(connection, nullptr, call);
}

} // namespace

void exchange_with(PGconn* connection, const std::function<void()>& call) {
  library_call inside{hook::streams};
  inside.on_interruption([&](instant deadline) { return cancel_statement(connection, deadline); });
  const bool returned = survives(std::ref(call));
  if (!returned || inside.was_cut_short())
    sever(connection);
  if (!returned)
    throw bailout{};
}

} // namespace troupe::php

using troupe::php::converse;
using troupe::php::query;

// NOLINTBEGIN(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
extern "C" {

PGconn* PQconnectdb(const char* options) {
  const troupe::php::library_call inside{troupe::php::hook::streams};
  return LIBPQ(PQconnectdb)(options);
}

void PQfinish(PGconn* connection) {
  if (troupe::php::context::current())
    troupe::php::forget_connection(connection);
  LIBPQ(PQfinish)(connection);
}

void PQreset(PGconn* connection) {
  converse(connection, false, [&] {
    LIBPQ(PQreset)(connection);
    return true;
  });
}

int PQconsumeInput(PGconn* connection) {
  return converse(connection, 0, [&] { return LIBPQ(PQconsumeInput)(connection); });
}

PGresult* PQexec(PGconn* connection, const char* sql) {
  return query(connection, [&] { return LIBPQ(PQexec)(connection, sql); });
}

PGresult* PQexecParams(PGconn* connection, const char* sql, int count, const Oid* types,
                       const char* const* values, const int* lengths, const int* formats,
                       int result_format) {
  return query(connection, [&] {
    return LIBPQ(PQexecParams)(connection, sql, count, types, values, lengths, formats,
                               result_format);
  });
}

PGresult* PQprepare(PGconn* connection, const char* name, const char* sql, int count,
                    const Oid* types) {
  return query(connection, [&] { return LIBPQ(PQprepare)(connection, name, sql, count, types); });
}

PGresult* PQexecPrepared(PGconn* connection, const char* name, int count, const char* const* values,
                         const int* lengths, const int* formats, int result_format) {
  return query(connection, [&] {
    return LIBPQ(PQexecPrepared)(connection, name, count, values, lengths, formats, result_format);
  });
}

PGresult* PQgetResult(PGconn* connection) {
  return query(connection, [&] { return LIBPQ(PQgetResult)(connection); });
}

int PQputCopyData(PGconn* connection, const char* data, int size) {
  return converse(connection, -1, [&] { return LIBPQ(PQputCopyData)(connection, data, size); });
}

int PQputCopyEnd(PGconn* connection, const char* error) {
  return converse(connection, -1, [&] { return LIBPQ(PQputCopyEnd)(connection, error); });
}

int PQgetCopyData(PGconn* connection, char** row, int async) {
  return converse(connection, -2, [&] { return LIBPQ(PQgetCopyData)(connection, row, async); });
}

Oid lo_creat(PGconn* connection, int mode) {
  return converse(connection, InvalidOid, [&] { return LIBPQ(lo_creat)(connection, mode); });
}

int lo_open(PGconn* connection, Oid object, int mode) {
  return converse(connection, -1, [&] { return LIBPQ(lo_open)(connection, object, mode); });
}

int lo_read(PGconn* connection, int object, char* data, size_t size) {
  return converse(connection, -1, [&] { return LIBPQ(lo_read)(connection, object, data, size); });
}

int lo_write(PGconn* connection, int object, const char* data, size_t size) {
  return converse(connection, -1, [&] { return LIBPQ(lo_write)(connection, object, data, size); });
}

pg_int64 lo_lseek64(PGconn* connection, int object, pg_int64 offset, int whence) {
  return converse(connection, pg_int64{-1},
                  [&] { return LIBPQ(lo_lseek64)(connection, object, offset, whence); });
}

int lo_close(PGconn* connection, int object) {
  return converse(connection, -1, [&] { return LIBPQ(lo_close)(connection, object); });
}

int lo_unlink(PGconn* connection, Oid object) {
  return converse(connection, -1, [&] { return LIBPQ(lo_unlink)(connection, object); });
}
}
// NOLINTEND(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
