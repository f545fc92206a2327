#include "php_bridge/hooks/socket_waits.hpp"

#include "actors/io/name_lookup.hpp"
#include "actors/process/libc.hpp"
#include "php_bridge/hooks/clients.hpp"
#include "php_bridge/hooks/hooks.hpp"
#include "php_bridge/hooks/library_call.hpp"

namespace troupe::php {
namespace {

constexpr socket_call no_call{.caller = nullptr, .frame = nullptr};

thread_local socket_call current_call = no_call;

bool is_in_socket_call() noexcept {
  return current_call.stream && current_call.caller == context::current() &&
         current_call.frame == EG(current_execute_data);
}

/// A database's reply is mostly on its way, and reading it saves the connection for its next user.
int wait_for_late_reply(pollfd& wanted) {
  auto& running = *context::current();
  const auto put_off = running.take_interruption();
  const int ready = suspending_poll({&wanted, 1}, deadline_after(250ms));
  running.interrupt(put_off);
  errno = ECANCELED;
  return ready > 0 ? ready : -1;
}

int park(pollfd& wanted, instant deadline) {
  const auto call = std::exchange(current_call, no_call);
  parked_streams().enter(call.stream);
  int result = suspending_poll({&wanted, 1}, deadline);
  if (result < 0 && errno == ECANCELED && is_in_guarded_call())
    result = wait_for_late_reply(wanted);
  const int error = errno;
  parked_streams().leave(call.stream);
  current_call = call;

  // A reader that was refused meanwhile has set it.
  socket_of(call.stream).timeout_event = false;
  // The reply must not reach the next user. This also ends the TLS loops, which ignore our result.
  if (result < 0 && call.is_exchange) {
    shutdown(wanted.fd, SHUT_RDWR);
    call.stream->eof = true;
  }
  errno = error;
  return result;
}

int resolve(const char* name, const char* service, const addrinfo& hints, addrinfo** found) {
  const auto call = std::exchange(current_call, no_call);
  auto& running = *context::current();
  int status = EAI_MEMORY;
  try {
    status = look_up_name(running, name, hints, found, service ? service : "");
  } catch (const std::exception&) { // NOLINT(bugprone-empty-catch): no thread could be started
  }
  running.wake();
  current_call = call;
  return status;
}

} // namespace

suspending_scope::suspending_scope(const socket_call& call) noexcept
    : outer_{current_call.caller == call.caller ? current_call : no_call} {
  current_call = call;
}

suspending_scope::~suspending_scope() {
  current_call = outer_;
}

in_use& parked_streams() noexcept {
  thread_local in_use streams;
  return streams;
}

} // namespace troupe::php

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)

extern "C" int poll(pollfd* wanted, nfds_t count, int milliseconds) {
  using namespace troupe;
  static auto* const blocking = from_libc<int(pollfd*, nfds_t, int)>("poll");
  if (milliseconds != 0 && !php::is_in_socket_call()) {
    if (auto* call = php::library_call::current())
      return call->poll({wanted, count}, milliseconds);
    if (php::is_awaiting_notification())
      return php::library_call{php::hook::streams}.poll({wanted, count}, milliseconds);
  }
  if (milliseconds == 0 || count != 1 || !php::is_in_socket_call())
    return blocking(wanted, count, milliseconds);
  return php::park(
      *wanted, milliseconds < 0 ? never : deadline_after(std::chrono::milliseconds{milliseconds}));
}

extern "C" int getaddrinfo(const char* name, const char* service, const addrinfo* hints,
                           addrinfo** found) {
  using namespace troupe;
  static auto* const blocking = from_libc<decltype(getaddrinfo)>("getaddrinfo");
  const auto* library = php::library_call::current();
  if (!name || !hints || !(php::is_in_socket_call() || (library && library->suspends())))
    return blocking(name, service, hints, found);
  auto numeric = *hints;
  numeric.ai_flags |= AI_NUMERICHOST;
  return blocking(name, service, &numeric, found) == 0 ? 0
                                                       : php::resolve(name, service, *hints, found);
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
