#include "php_bridge/hooks/connection_lock.hpp"

#include "actors/locks/connection_locks.hpp"
#include "php_bridge/engine/boundary.hpp"
#include "php_bridge/engine/waiting.hpp"

namespace troupe::php {
namespace {

thread_local connection_locks connections;

/// Releases the locks that a context has kept, when it ends. It owns itself.
class kept_locks final : public held_resource {
public:
  explicit kept_locks(const coroutine& user) noexcept : user_{&user} {}

  void abandon(bool /*after_fatal_error*/) noexcept override {
    connections.release(user_);
    delete this;
  }

private:
  const coroutine* user_;
};

} // namespace

instant lock_deadline() {
  auto end = never;
  for (const auto seconds : {INI_INT("max_execution_time"), INI_INT("default_socket_timeout")})
    if (seconds > 0)
      end = std::min(end, deadline_after(std::chrono::seconds{seconds}));
  return end;
}

connection_lock::connection_lock(const void* connection, zend_class_entry* refusal)
    : connection_{connection}, user_{*context::current()}, is_new_{connections.user_of(
                                                                       connection) != &user_} {
  const auto end = connections.enter(connection, user_, user_.own_family().get(),
                                     is_new_ ? lock_deadline() : never);
  if (end == connection_locks::verdict::entered)
    return;
  if (end == connection_locks::verdict::deadlock)
    raise(refusal, "Deadlock: the request or task that is using this connection is waiting for one "
                   "that this one holds; take them in the same order, or give each its own");
  check_interruption();
  raise(refusal, "Timed out waiting for a connection that another request or task is using; "
                 "give each its own");
}

connection_lock::~connection_lock() {
  connections.leave(connection_, user_);
}

void connection_lock::reserve() {
  if (auto* relatives = user_.own_family().get();
      !relatives->is_lasting && connections.reserve(connection_, relatives) &&
      !std::exchange(relatives->has_reserved_connections, true))
    relatives->at_end.emplace_back([relatives] { connections.release(relatives); });
}

void connection_lock::keep(bool kept) {
  if (!kept)
    connections.stop_keeping(connection_);
  else if (connections.keep_lock(connection_, user_))
    user_.hold(*new kept_locks{user_});
}

bool is_locked_by_another(const void* connection) noexcept {
  const auto* user = connections.user_of(connection);
  return user && user != context::current();
}

bool is_awaited(const void* connection) noexcept {
  return connections.is_awaited(connection);
}

void end_reservation(const void* connection) {
  connections.end_reservation(connection, context::current()->own_family().get());
}

void end_reservations() {
  if (auto* relatives = context::current()->own_family().get(); relatives->has_reserved_connections)
    connections.release(relatives);
}

void forget_connection(const void* connection) noexcept {
  connections.forget(connection);
}

} // namespace troupe::php
