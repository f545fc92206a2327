#include "actors/requests/handshake.hpp"
#include "php_bridge/api/sockets/sockets.hpp"
#include "php_bridge/engine/arguments.hpp"
#include "php_bridge/engine/context.hpp"
#include "php_bridge/engine/extensions.hpp"
#include "php_bridge/engine/waiting.hpp"
#include "php_bridge/hooks/connection_lock.hpp"
#include "php_bridge/hooks/transactions.hpp"
#include "php_bridge/request/request.hpp"

extern "C" {
#include <spl/spl_exceptions.h>
}

namespace troupe::php {
namespace {

using closing = web_socket::closing;

std::optional<closing> end_of(const socket_content& own) {
  return own.closed_here ? own.closed_here : own.socket->end();
}

/// False at the deadline. It may last for hours, so others get the connections that it has used.
bool await(answer<bool>& pending, instant deadline) {
  auto& caller = this_coroutine();
  if (pending.ready())
    return true;
  if (!has_transactions())
    end_reservations();
  pending.watch(caller);
  const auto end = caller.wait([&] { return pending.ready(); }, deadline);
  if (end != wait_end::ready)
    std::ignore = pending.give_up();
  if (end == wait_end::interrupted)
    check_interruption();
  return end == wait_end::ready;
}

void require_no_response(request* http) {
  if (!http || http->output().is_open() || http->output().is_finished() || OG(running))
    raise(spl_ce_LogicException, "Socket::accept() needs a request whose response has not begun");
}

owned accept(const std::vector<std::string>& protocols, const std::vector<std::string>& origins,
             std::optional<bool> compression) {
  auto* const running = context::current();
  auto* const http = current_request();
  require_no_response(http);
  if (auto refused = refuse_handshake(http->input(), origins)) {
    http->output().replace(std::move(*refused));
    guarded(zend_throw_unwind_exit);
    throw exception_pending{};
  }

  // The user's other requests would wait for the session's lock.
  guarded([] { php_session_flush(true); });
  check_exception();
  // A session's handler is PHP code, and may have answered.
  require_no_response(http);
  auto& home = running->home();
  const auto& config = home.common().config.websockets;
  const auto protocol = choose_subprotocol(http->input(), protocols);
  socket_options options{
      {}, config.max_message_bytes, config.ping_after, compression.value_or(config.compression)};
  if (!protocol.empty())
    options.headers.push_back("Sec-WebSocket-Protocol: " + protocol);
  auto opened = http->output().open_socket(std::move(options));
  if (!home.is_classic()) {
    home.end_request(running->began(), interruption::none, !opened);
    home.begin_socket();
    running->make_lasting();
  }
  return new_socket(std::move(opened), protocol);
}

void receive(socket_content& own, instant deadline, zval* return_value) {
  if (this_worker().is_classic())
    raise(spl_ce_LogicException, "Socket::receive() would hold a thread for each client; use "
                                 "worker mode, or subscribe and return");
  for (bool is_last_look = false; !own.closed_here;) {
    answer<bool> pending;
    if (const auto next = own.socket->take(pending.ask())) {
      own.was_binary = next->is_binary;
      return owned{next->data}.move_to(return_value);
    }
    // What came before the end is still given.
    if (is_last_look || !await(pending, deadline))
      return;
    is_last_look = own.socket->end().has_value();
  }
}

void send(INTERNAL_FUNCTION_PARAMETERS, bool may_wait) {
  zend_string* data = nullptr;
  bool binary = false;
  bool is_by_data = true;
  ZEND_PARSE_PARAMETERS_START(1, 2)
    Z_PARAM_STR(data)
    Z_PARAM_OPTIONAL
    Z_PARAM_BOOL_OR_NULL(binary, is_by_data)
  ZEND_PARSE_PARAMETERS_END();
  native([&] {
    const auto& own = socket_in(ZEND_THIS);
    const bool as_binary =
        is_binary(view(data), is_by_data ? std::nullopt : std::optional{binary}, 1);
    while (may_wait && !end_of(own) && own.socket->is_behind()) {
      answer<bool> room;
      own.socket->tell(web_socket::await_room{room.ask()});
      await(room, never);
    }
    const bool is_sent = !end_of(own) && (may_wait || !own.socket->is_behind());
    if (is_sent)
      own.socket->tell(web_socket::message{std::string{view(data)}, as_binary});
    RETVAL_BOOL(is_sent);
  });
}

void subscribe(INTERNAL_FUNCTION_PARAMETERS, bool is_wanted) {
  zend_string* name = nullptr;
  if (zend_parse_parameters(ZEND_NUM_ARGS(), "S", &name) == SUCCESS)
    native([&] {
      auto topic = topic_in(name, 1);
      if (const auto& socket = socket_in(ZEND_THIS).socket)
        socket->tell(web_socket::subscription{std::move(topic), is_wanted});
    });
  RETURN_NULL();
}

/// The others may not be sent, or are kept for later versions of the protocol.
bool is_close_code(zend_long code) {
  return (code >= 1000 && code <= 1003) || (code >= 1007 && code <= 1013) ||
         (code >= 3000 && code <= 4999);
}

} // namespace

ZEND_METHOD(Troupe_WebSocket_Socket, __construct) {
  ZEND_PARSE_PARAMETERS_NONE();
  RETURN_NULL();
}

ZEND_METHOD(Troupe_WebSocket_Socket, isRequested) {
  ZEND_PARSE_PARAMETERS_NONE();
  const auto* asked = context::current() ? context::current()->incoming() : nullptr;
  RETURN_BOOL(asked && asks_for_websocket(*asked));
}

ZEND_METHOD(Troupe_WebSocket_Socket, accept) {
  HashTable* protocols = nullptr;
  HashTable* origins = nullptr;
  bool compression = false;
  bool is_as_set = true;
  if (zend_parse_parameters(ZEND_NUM_ARGS(), "|hh!b!", &protocols, &origins, &compression,
                            &is_as_set) == SUCCESS)
    native([&] {
      accept(strings_in(protocols ? protocols : &zend_empty_array, 1), origins_in(origins, 2),
             is_as_set ? std::nullopt : std::optional{compression})
          .move_to(return_value);
    });
}

ZEND_METHOD(Troupe_WebSocket_Socket, receive) {
  double timeout = 0;
  bool is_endless = true;
  ZEND_PARSE_PARAMETERS_START(0, 1)
    Z_PARAM_OPTIONAL
    Z_PARAM_DOUBLE_OR_NULL(timeout, is_endless)
  ZEND_PARSE_PARAMETERS_END();
  native([&] {
    require(timeout >= 0, 1, "must not be below 0");
    receive(socket_in(ZEND_THIS),
            is_endless ? never : deadline_after(std::chrono::duration<double>{timeout}),
            return_value);
  });
}

ZEND_METHOD(Troupe_WebSocket_Socket, wasBinary) {
  ZEND_PARSE_PARAMETERS_NONE();
  RETURN_BOOL(socket_in(ZEND_THIS).was_binary);
}

ZEND_METHOD(Troupe_WebSocket_Socket, send) {
  send(INTERNAL_FUNCTION_PARAM_PASSTHRU, /*may_wait=*/true);
}

ZEND_METHOD(Troupe_WebSocket_Socket, trySend) {
  send(INTERNAL_FUNCTION_PARAM_PASSTHRU, /*may_wait=*/false);
}

ZEND_METHOD(Troupe_WebSocket_Socket, subscribe) {
  subscribe(INTERNAL_FUNCTION_PARAM_PASSTHRU, /*is_wanted=*/true);
}

ZEND_METHOD(Troupe_WebSocket_Socket, unsubscribe) {
  subscribe(INTERNAL_FUNCTION_PARAM_PASSTHRU, /*is_wanted=*/false);
}

ZEND_METHOD(Troupe_WebSocket_Socket, close) {
  constexpr std::size_t longest_reason = 123;
  zend_long code = close_code::normal;
  zend_string* reason = nullptr;
  if (zend_parse_parameters(ZEND_NUM_ARGS(), "|lS", &code, &reason) == SUCCESS)
    native([&] {
      require(is_close_code(code), 1, "must be from 1000 to 1003, 1007 to 1013, or 3000 to 4999");
      require(view(reason).size() <= longest_reason && !is_binary(view(reason), false, 2), 2,
              "may have 123 bytes");
      if (auto& own = socket_in(ZEND_THIS); !end_of(own))
        own.socket->tell(closing{own.closed_here.emplace(
            closing{static_cast<std::uint16_t>(code), std::string{view(reason)}})});
    });
  RETURN_NULL();
}

ZEND_METHOD(Troupe_WebSocket_Socket, isOpen) {
  ZEND_PARSE_PARAMETERS_NONE();
  RETURN_BOOL(!end_of(socket_in(ZEND_THIS)));
}

ZEND_METHOD(Troupe_WebSocket_Socket, closeCode) {
  ZEND_PARSE_PARAMETERS_NONE();
  if (const auto ended = end_of(socket_in(ZEND_THIS)))
    RETURN_LONG(ended->code);
}

ZEND_METHOD(Troupe_WebSocket_Socket, closeReason) {
  ZEND_PARSE_PARAMETERS_NONE();
  native([&] {
    owned{end_of(socket_in(ZEND_THIS)).value_or(closing{}).reason}.move_to(return_value);
  });
}

} // namespace troupe::php
