/// PHP's socket code, TLS included, waits in poll() and getaddrinfo(). The program defines both
/// symbols, and they suspend inside a `socket_call`. So timeouts and errors remain PHP's own. Any
/// other caller, which may hold a lock or not be re-entrant, gets the C library's.
/// Thread: a PHP thread.
#pragma once

#include "actors/locks/in_use.hpp"
#include "php_bridge/engine/context.hpp"
#include "php_bridge/engine/zend.hpp"

#include <php_network.h>

namespace troupe::php {

/// One operation of the running context on a socket stream.
struct socket_call {
  php_stream* stream = nullptr;
  /// Whether an interruption leaves the peer in the middle of something.
  bool is_exchange = true;
  /// These tell its own waits from those of PHP code that it calls back.
  const context* caller = context::current();
  const zend_execute_data* frame = EG(current_execute_data);
};

/// While it lives, the call's waits suspend.
class suspending_scope {
public:
  explicit suspending_scope(const socket_call& call) noexcept;
  suspending_scope(const suspending_scope&) = delete;
  suspending_scope& operator=(const suspending_scope&) = delete;
  ~suspending_scope();

private:
  socket_call outer_;
};

/// The streams that a context is suspended in.
in_use& parked_streams() noexcept;

inline php_netstream_data_t& socket_of(php_stream* stream) noexcept {
  return *static_cast<php_netstream_data_t*>(stream->abstract);
}

} // namespace troupe::php
