#include "php_bridge/hooks/turn.hpp"

#include "actors/workers/claims.hpp"
#include "php_bridge/engine/boundary.hpp"
#include "php_bridge/engine/waiting.hpp"

namespace troupe::php {
namespace {

thread_local claims connections;

/// Ends the turns that a context has kept, when it ends. It owns itself.
class kept_turns final : public holding {
public:
  explicit kept_turns(const strand& user) noexcept : user_{&user} {}

  void abandon(bool /*after_fatal_error*/) noexcept override {
    connections.release(user_);
    delete this;
  }

private:
  const strand* user_;
};

} // namespace

instant end_of_patience() {
  auto end = never;
  for (const auto seconds : {INI_INT("max_execution_time"), INI_INT("default_socket_timeout")})
    if (seconds > 0)
      end = std::min(end, deadline_after(std::chrono::seconds{seconds}));
  return end;
}

connection_turn::connection_turn(const void* connection, zend_class_entry* refusal)
    : connection_{connection}, user_{*context::current()}, is_new_{connections.user_of(
                                                                       connection) != &user_} {
  const auto end =
      connections.enter(connection, user_, user_.kin().get(), is_new_ ? end_of_patience() : never);
  if (end == claims::verdict::entered)
    return;
  if (end == claims::verdict::deadlock)
    raise(refusal, "Deadlock: the request or task that is using this connection is waiting for one "
                   "that this one holds; take them in the same order, or give each its own");
  check_interruption();
  raise(refusal, "Timed out waiting for a connection that another request or task is using; "
                 "give each its own");
}

connection_turn::~connection_turn() {
  connections.leave(connection_, user_);
}

void connection_turn::reserve() {
  if (auto* kin = user_.kin().get(); !kin->is_lasting && connections.reserve(connection_, kin))
    kin->at_end.emplace_back([kin] { connections.release(kin); });
}

void connection_turn::keep(bool kept) {
  if (!kept)
    connections.stop_keeping(connection_);
  else if (connections.keep_turn(connection_, user_))
    user_.hold(*new kept_turns{user_});
}

bool is_anothers_turn(const void* connection) noexcept {
  const auto* user = connections.user_of(connection);
  return user && user != context::current();
}

bool is_awaited(const void* connection) noexcept {
  return connections.is_awaited(connection);
}

void end_reservation(const void* connection) {
  connections.end_reservation(connection, context::current()->kin().get());
}

void forget_connection(const void* connection) noexcept {
  connections.forget(connection);
}

} // namespace troupe::php
